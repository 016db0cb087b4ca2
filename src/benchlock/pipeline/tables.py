"""Deriving a table chunk by chunk: unchanged runs are taken over, and equal rows worked on once."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from contextlib import contextmanager
from itertools import islice
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from benchlock.store.parquet import TableFormat, TableWriter
from benchlock.store.store import Store

Item = TypeVar("Item")
Result = TypeVar("Result")
Places = NDArray[np.int64]


class RunReader:
    """A table's rows of some runs. Ask for them in the snapshot's order, which is the table's."""

    def __init__(
        self, store: Store, table: TableFormat, run_ids: Set[str], columns: Sequence[str] = ()
    ) -> None:
        chunks = table.chunks(store.table(table), *columns) if run_ids else ()
        self._parts = (part for chunk in chunks for part in _by_run(chunk) if part[0] in run_ids)
        self._next = next(self._parts, None)

    def of(self, run_id: str) -> Iterator[pa.Table]:
        while self._next and self._next[0] == run_id:
            yield self._next[1]
            self._next = next(self._parts, None)


class RunWriter:
    def __init__(self, writer: TableWriter, kept: RunReader) -> None:
        self.add, self.extend, self._kept = writer.add, writer.extend, kept

    def keep(self, run_id: str) -> None:
        for rows in self._kept.of(run_id):
            self.extend(rows)


@contextmanager
def rewriting(store: Store, table: TableFormat, kept: Set[str]) -> Iterator[RunWriter]:
    with table.writer(store.table(table)) as writer:
        yield RunWriter(writer, RunReader(store, table, kept))


def _by_run(chunk: pa.Table) -> Iterator[tuple[str, pa.Table]]:
    runs, start = pc.run_end_encode(chunk["run_id"].combine_chunks()), 0
    for run_id, stop in zip(runs.values.to_pylist(), runs.run_ends.to_pylist(), strict=True):
        yield run_id, chunk[start:stop]
        start = stop


class Distinct(NamedTuple):
    """A chunk of rows, in which the first of each group of equal ones stands for its group."""

    rows: pa.Table
    firsts: Places
    groups: Places
    """For each row, the number of its group."""

    @classmethod
    def of(cls, rows: pa.Table, keys: Iterable[pa.ChunkedArray | pa.Array] | None) -> "Distinct":
        """Rows are equal if they are so in all `keys`. With None, no two are."""
        if keys is None:
            return cls(rows, np.arange(len(rows)), np.arange(len(rows)))
        groups = np.zeros(len(rows), np.int64)
        for key in keys:
            if key.null_count < len(key):
                groups = codes_of(pa.array(groups * len(rows) + codes_of(key)))
        is_first = np.diff(np.maximum.accumulate(groups), prepend=-1)
        return cls(rows, np.flatnonzero(is_first), groups)

    def spread(self, owners: Places) -> tuple[Places, Places]:
        """Gives every row the results of its group, which `owners` names for each.

        Returns a row and a result for each pair, with the results numbered in the order of groups.
        """
        sizes = np.bincount(owners, minlength=len(self.firsts))
        counts = sizes[self.groups]
        shifts = np.cumsum(sizes)[self.groups] - np.cumsum(counts)
        rows = np.repeat(np.arange(len(counts)), counts)
        return rows, np.arange(len(rows)) + shifts[rows]


def codes_of(cells: pa.ChunkedArray | pa.Array) -> Places:
    """Equal for equal cells. They count up in the order in which their values first appear."""
    whole = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
    codes: Places = whole.dictionary_encode("encode").indices.to_numpy().astype(np.int64)
    return codes


def once_each(
    chunks: Iterable[tuple[Distinct, Iterable[Item]]],
    work: Callable[[Iterator[Item]], Iterator[Result]],
) -> Iterator[tuple[Distinct, list[Result]]]:
    """Each chunk comes with an item for each of its groups, and gets a result for each.

    `work` has them all as one stream, since it waits for a hang only once in a stream.
    """
    begun: deque[Distinct] = deque()

    def items() -> Iterator[Item]:
        for chunk, own in chunks:
            begun.append(chunk)
            yield from own

    for first in (results := work(items())):
        chunk = begun.popleft()
        yield chunk, [first, *islice(results, len(chunk.firsts) - 1)]
