"""Data as script files, because a page that is opened from a file may fetch nothing else."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic_core import to_json

FORMAT = 2

# Small enough to load between a click and the next few frames.
_SHARD_BYTES = 400_000
_ROW_BYTES = 100


@dataclass(frozen=True)
class Scripts:
    folder: Path
    stamp: str
    """Names the results. It is in every file, so that an open page notices when they change."""

    def write(self, name: str, content: dict[str, Any]) -> None:
        body = to_json({"format": FORMAT, "stamp": self.stamp, **content})
        (self.folder / f"{name}.js").write_bytes(b"receive(%b, %b);\n" % (to_json(name), body))


def packed(column: pa.ChunkedArray) -> dict[str, Any]:
    """Each distinct value once, and a code for each row unless they are all alike or all differ."""
    coded = column.combine_chunks().dictionary_encode(null_encoding="encode")
    values = coded.dictionary.to_pylist()
    if len(values) in (1, len(coded)):
        return {"values": values}
    return {"values": values, "codes": coded.indices.to_numpy().tolist()}


def packed_table(table: pa.Table) -> dict[str, Any]:
    return {name: packed(table[name]) for name in table.column_names}


def shard_bounds(table: pa.Table, long_columns: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Cut by size, since one agent's trace can outweigh a thousand short replies."""
    sizes = sum(pc.binary_length(table[name]).fill_null(0).to_numpy() for name in long_columns)
    shard_of_row = np.cumsum(sizes + _ROW_BYTES, dtype=np.int64) // _SHARD_BYTES
    starts = np.flatnonzero(np.diff(shard_of_row, prepend=-1)).tolist()
    return pairwise([*starts, len(table)])
