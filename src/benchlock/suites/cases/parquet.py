"""Parquet, brought to the values that the same cases would have in JSON."""

import json
from collections.abc import Iterator
from datetime import date, time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from benchlock.core.errors import BenchlockError
from benchlock.core.tuning import allow_pandas
from benchlock.store.parquet import rows_at_once
from benchlock.suites.cases.json_files import parse_json
from benchlock.suites.cases.rows import MAX_CASE_BYTES, TOO_LARGE, Columns, Row

if TYPE_CHECKING:
    import pyarrow as pa
    import pyarrow.parquet as pq

_CHUNK_ROWS = 1024
_FAR_PAST = 8
_JSON_SCALARS = ("string", "large_string", "int", "uint", "bool", "null")


def read_parquet(path: Path, columns: Columns) -> Iterator[Row]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    name, done = path.name, 0
    try:
        with path.open("rb") as source:
            file = pq.ParquetFile(source, buffer_size=2**20, pre_buffer=False)
            titles = file.schema_arrow.names
            # Doubled names must be caught here: a row's dictionary would keep only one.
            columns.layout(enumerate(titles), name)
            # The other columns are never read, so they may hold anything, such as images.
            used = list(filter(columns.reaches, titles)) or titles[:1]
            _refuse_vast_cells(file.metadata, used, name)
            if any("[ns" in str(field.type) for field in file.schema_arrow):
                allow_pandas()  # Arrow can give Python a time in nanoseconds only through it.
            for chunk in file.iter_batches(rows_at_once(file, _CHUNK_ROWS), columns=used):
                yield from _rows(chunk, titles, columns, name, done)
                done += len(chunk)
    except (pa.ArrowException, ValueError, OverflowError, KeyError) as error:
        cause = str(error).partition("\n")[0]
        raise BenchlockError(f"{name}: unreadable parquet ({cause}); export it again") from None


def _refuse_vast_cells(metadata: "pq.FileMetaData", used: list[str], name: str) -> None:
    """Before they are unpacked. A case nearer to the limit is measured once it is read."""
    first = 1
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        chunks = map(group.column, range(group.num_columns))
        own = (each for each in chunks if each.path_in_schema.partition(".")[0] in used)
        size = sum(each.total_uncompressed_size for each in own)
        if size > _FAR_PAST * MAX_CASE_BYTES * max(1, group.num_rows):
            raise BenchlockError(f"{name} from row {first}: {TOO_LARGE}")
        first += group.num_rows


def _rows(
    chunk: "pa.RecordBatch", titles: list[str], columns: Columns, name: str, done: int
) -> Iterator[Row]:
    surely_fit = chunk.nbytes <= MAX_CASE_BYTES and all(
        str(field.type).startswith(_JSON_SCALARS) for field in chunk.schema
    )
    for number, record in enumerate(chunk.to_pylist(maps_as_pydicts="strict"), start=done + 1):
        row = columns.row(dict.fromkeys(titles) | record, f"{name} row {number}")
        if not surely_fit:
            try:
                text = _ENCODER.encode(columns.used(row))
            except TypeError as error:
                raise BenchlockError(f"{row.place}: {error}; store that column as text") from None
            row.values.update(parse_json(text, row.place))
        yield row


def _iso_text(value: Any) -> str:
    if isinstance(value, date | time):
        return value.isoformat()
    raise TypeError(f"JSON has no type for the {type(value).__name__} value {value!r:.80}")


_ENCODER = json.JSONEncoder(ensure_ascii=False, default=_iso_text)
