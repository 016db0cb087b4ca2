"""Writing a derived table anew, with the rows of unchanged runs taken over from the old one."""

from collections.abc import Iterator, Sequence, Set
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.compute as pc

from benchlock.store.parquet import TableFormat, TableWriter
from benchlock.store.store import Store


class RunWriter:
    """Takes the runs in the snapshot's order, which the old table has too."""

    def __init__(self, writer: TableWriter, kept: Iterator[pa.Table]) -> None:
        self.add = writer.add
        self._writer = writer
        self._parts = (part for batch in kept for part in _by_run(batch))
        self._next = next(self._parts, None)

    def keep(self, run_id: str) -> None:
        while self._next and self._next[0] == run_id:
            self._writer.extend(self._next[1])
            self._next = next(self._parts, None)


@contextmanager
def rewriting(store: Store, table: TableFormat, kept: Set[str]) -> Iterator[RunWriter]:
    with table.writer(store.table(table)) as writer:
        yield RunWriter(writer, batches_of(store, table, kept))


def batches_of(
    store: Store, table: TableFormat, run_ids: Set[str], columns: Sequence[str] = ()
) -> Iterator[pa.Table]:
    wanted = pa.array(sorted(run_ids), pa.string())
    for batch in table.batches(store.table(table), *columns) if run_ids else ():
        yield batch.filter(pc.is_in(batch["run_id"], wanted))


def _by_run(batch: pa.Table) -> Iterator[tuple[str, pa.Table]]:
    runs, start = pc.run_end_encode(batch["run_id"].combine_chunks()), 0
    for run_id, stop in zip(runs.values.to_pylist(), runs.run_ends.to_pylist(), strict=True):
        yield run_id, batch[start:stop]
        start = stop
