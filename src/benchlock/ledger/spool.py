"""A second copy of what this process settles, for the day that the ledger is damaged under it."""

import pickle
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import IO, Generic, TypeVar

Item = TypeVar("Item")


class Spool(Generic[Item]):
    """Its file has no name, so nothing else can reach it and it ends with the process."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._batches: list[tuple[int, int]] = []

    @cached_property
    def _file(self) -> IO[bytes]:
        return tempfile.TemporaryFile(buffering=0)

    def add(self, items: Sequence[Item]) -> None:
        batch = pickle.dumps(items)
        # Having no room for a spare copy is no reason to stop.
        with self._lock, suppress(OSError):
            start = self._file.seek(0, 2)
            if self._file.write(batch) == len(batch):
                self._batches.append((start, len(batch)))

    def __iter__(self) -> Iterator[Item]:
        for start, size in list(self._batches):
            with self._lock:
                self._file.seek(start)
                batch = self._file.read(size)
            yield from pickle.loads(batch)

    def close(self) -> None:
        if "_file" in vars(self):
            self._file.close()
