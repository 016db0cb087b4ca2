"""Turning a run's journal into its permanent files."""

from bisect import bisect
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import accumulate, islice

from benchlock.ledger.database import Database, Execute
from benchlock.ledger.ledger import journal_records
from benchlock.store.records import RECORDS, Record, segment_name, segment_table
from benchlock.store.runs import PLANNED, Purpose, Run
from benchlock.store.store import PLAN_FILE, RUN_FILE

File = tuple[str, bytes]

_SEGMENT_ROWS = 20_000
_SEGMENT_BYTES = 32 * 2**20


def seal(database: Database, experiment: str, slot: str, run: Run) -> bool:
    """The caller holds `slot`. False, with nothing done, if workers still have calls in flight."""
    if not _dismiss_workers(database, slot, run):
        return False
    while database.transact(partial(_seal_segment, database, experiment, slot, run)):
        pass
    return True


def files_of(run: Run, records: Iterable[Record]) -> Iterator[File]:
    remaining = iter(records)
    while batch := list(islice(remaining, _SEGMENT_ROWS)):
        table = segment_table(batch)
        yield f"{run.folder}/{RUN_FILE}", run.text().encode()
        yield f"{run.folder}/{segment_name(run.hash, table)}", RECORDS.encode(table)


def add_files(experiment: str, files: Sequence[File], execute: Execute) -> None:
    for name, content in files:
        execute(
            "INSERT INTO files VALUES (?, ?, ?) ON CONFLICT DO NOTHING", (experiment, name, content)
        )


def _dismiss_workers(database: Database, slot: str, run: Run) -> bool:
    def end_shifts(execute: Execute) -> list[tuple[str]]:
        if database.holds(slot):
            execute("DELETE FROM shifts WHERE run_id = ? AND worker IS NULL", (run.id,))
        return execute(
            "SELECT worker FROM shifts WHERE run_id = ? AND worker IS NOT NULL", (run.id,)
        )

    def forget(worker: str, execute: Execute) -> None:
        execute("DELETE FROM shifts WHERE worker = ?", (worker,))

    for (worker,) in database.transact(end_shifts):
        if not database.try_lock(worker):
            return False
        try:
            database.transact(partial(forget, worker))
        finally:
            database.unlock(worker)
    return True


def _seal_segment(
    database: Database, experiment: str, slot: str, run: Run, execute: Execute
) -> bool:
    """Turn some of the journal into a file, in one commit. False once none is left."""
    if not database.holds(slot):
        return False  # The calls in flight are now another process's.
    sizes = execute(
        "SELECT record_id, coalesce(length(request), 0) + coalesce(length(response), 0) "
        "+ coalesce(length(evidence), 0) FROM journal WHERE run_id = ? "
        "ORDER BY record_id LIMIT ?",
        (run.id, _SEGMENT_ROWS),
    )
    if not sizes:
        _close(experiment, run, execute)
        return False
    fitting = bisect(list(accumulate(size for _, size in sizes)), _SEGMENT_BYTES)
    last, _ = sizes[max(fitting, 1) - 1]
    chosen = "FROM journal WHERE run_id = ? AND record_id <= ?"
    rows = execute(f"SELECT fields, request, response, evidence {chosen}", (run.id, last))
    add_files(experiment, list(files_of(run, journal_records(rows))), execute)
    execute(f"DELETE {chosen}", (run.id, last))
    return True


def _close(experiment: str, run: Run, execute: Execute) -> None:
    execute("DELETE FROM open_runs WHERE experiment = ? AND run_id = ?", (experiment, run.id))
    # If no planned run has made a call, forget the bound plan, so that it can still change.
    planned = f'%"purpose": "{Purpose.PLANNED}"%'
    execute(
        "DELETE FROM files WHERE experiment = ? AND name = ? "
        "AND NOT EXISTS (SELECT 1 FROM open_runs WHERE experiment = ? AND run LIKE ?) "
        "AND NOT EXISTS (SELECT 1 FROM files WHERE experiment = ? AND name LIKE ?)",
        (experiment, PLAN_FILE, experiment, planned, experiment, f"runs/{PLANNED}/%"),
    )
