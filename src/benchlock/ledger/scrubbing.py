"""The one exception to permanence: removing withheld bodies from every copy of a segment."""

from collections.abc import Collection
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchlock.ledger.database import Execute
from benchlock.ledger.ledger import Ledger
from benchlock.store.files import write_file
from benchlock.store.records import BODIES, RECORDS
from benchlock.store.store import Store


def scrub(ledger: Ledger, store: Store, name: str, record_ids: Collection[str]) -> None:
    """Each step can be repeated, so whoever reconciles next finishes what a kill cut short."""
    path = store.path_of(name)
    if path.exists() and holds_bodies(table := RECORDS.read(path), record_ids):
        write_file(path, _without_bodies(table, record_ids))
    ledger.database.transact(partial(_scrub_copy, store.experiment, name, record_ids))


def purge(ledger: Ledger) -> None:
    """A database keeps what was overwritten in its free pages and its log."""
    if waiting := ledger.query("SELECT name FROM unpurged"):
        ledger.database.purge()
        for (name,) in waiting:
            ledger.query("DELETE FROM unpurged WHERE name = ?", name)


def holds_bodies(segment: pa.Table, record_ids: Collection[str]) -> bool:
    rows = segment.filter(pc.field("record_id").isin(list(record_ids)))
    return any(rows[name].null_count < len(rows) for name in BODIES)


def _scrub_copy(experiment: str, name: str, record_ids: Collection[str], execute: Execute) -> None:
    where = "WHERE experiment = ? AND name = ?"
    for (content,) in execute(f"SELECT content FROM files {where}", (experiment, name)):
        segment = pq.ParquetFile(pa.BufferReader(bytes(content))).read()
        if holds_bodies(segment, record_ids):
            clean = _without_bodies(segment, record_ids)
            execute(f"UPDATE files SET content = ? {where}", (clean, experiment, name))
            execute("INSERT INTO unpurged VALUES (?) ON CONFLICT DO NOTHING", (name,))


def _without_bodies(segment: pa.Table, record_ids: Collection[str]) -> bytes:
    chosen = pc.is_in(segment["record_id"], pa.array(record_ids, pa.string()))
    for name in BODIES:
        column = pc.if_else(chosen, None, segment[name])
        segment = segment.set_column(segment.column_names.index(name), name, column)
    return RECORDS.encode(segment)
