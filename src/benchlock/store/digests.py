"""Hashes of a table's cells. A file's bytes would not do: they change with pyarrow."""

import hashlib
from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc


def digest_columns(table: pa.Table, columns: Iterable[str]) -> str:
    """SHA-256 of text and integer columns, by the rule in docs/reference/formats.md."""
    texts = ((name, table[name].cast(pa.large_string())) for name in columns)
    return digest_cells((name, lengths_of(cells), [cells]) for name, cells in texts)


def digest_cells(columns: Iterable[tuple[str, bytes, Iterable[pa.ChunkedArray]]]) -> str:
    """The same for columns that come in parts, each after its name and its `lengths_of`."""
    hashed = hashlib.sha256()
    for name, lengths, parts in columns:
        hashed.update(f"{name}:{len(lengths) // 8}:".encode())
        hashed.update(lengths)
        for chunk in (chunk for part in parts for chunk in part.cast(pa.large_string()).chunks):
            hashed.update(_end_to_end(chunk))
    return hashed.hexdigest()


def _end_to_end(cells: pa.Array) -> bytes | memoryview:
    """Arrow already keeps texts one after another, so nothing is copied."""
    cells = cells.drop_null() if cells.null_count else cells
    _, offsets, data = cells.buffers()
    if not (len(cells) and data):
        return b""
    starts = memoryview(offsets)[: (cells.offset + len(cells) + 1) * 8].cast("q")
    return memoryview(data)[starts[cells.offset] : starts[-1]]


def lengths_of(cells: pa.ChunkedArray) -> bytes:
    lengths = pc.binary_length(cells.cast(pa.large_string())).fill_null(-1)
    return bytes(lengths.to_numpy().astype("<i8").tobytes())
