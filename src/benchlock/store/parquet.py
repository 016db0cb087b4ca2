"""Parquet files, each checked against its pandera schema when written and when read."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from importlib import import_module
from io import BytesIO
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchlock.core.documents import require_format
from benchlock.core.errors import DamagedError
from benchlock.core.files import replacing, shown
from benchlock.store.validation import Rule, Validator, refusals

if TYPE_CHECKING:
    import duckdb

# Large enough that validating costs little, small enough that memory stays flat.
CHUNK_ROWS = 25_000
CHUNK_BYTES = 8 * 2**20

_SMALL_JOIN_BYTES = 2**20
_VERSION_KEY = b"benchlock.format"
# Statistics and Arrow's own schema are left out, as they would be most of a small file.
_WRITING = {
    "compression": "zstd",
    "write_page_checksum": True,
    "write_statistics": False,
    "store_schema": False,
}
_UNREADABLE = (OSError, ValueError, pa.ArrowException)

Filter = Callable[[pa.Table], pa.ChunkedArray]


def required(name: str, kind: pa.DataType) -> pa.Field:
    return pa.field(name, kind, nullable=False)


class TableFormat:
    def __init__(
        self,
        *fields: pa.Field | tuple[str, pa.DataType],
        version: int = 1,
        later: Collection[str] = (),
        rules: Sequence[Rule] = (),
        unique: list[str] | None = None,
        **writing: Any,
    ) -> None:
        """The `later` columns read as null in a file of an older version."""
        self.schema, self._later = pa.schema(fields), later
        self._version, self._writing = version, _WRITING | writing
        self._validator = Validator(self.schema, rules, unique)

    def checked(self, table: pa.Table, *columns: str) -> pa.Table:
        """It must have these columns, or all if none is named."""
        schema = pa.schema(map(self.schema.field, columns)) if columns else self.schema
        if (table.schema.names, table.schema.types) != (schema.names, schema.types):
            raise ValueError("a column is missing, or has the wrong type")
        self._validator.check(table)
        return table.cast(schema)

    def completed(self, table: pa.Table, *columns: str) -> pa.Table:
        """These columns, or all, of rows that an older version may have written."""
        names = columns or self.schema.names
        lacking = [name for name in names if name in self._later and name not in table.column_names]
        for name in lacking:
            table = table.append_column(name, pa.nulls(len(table), self.schema.field(name).type))
        return table.select(names) if lacking and len(table.columns) == len(names) else table

    def table(self, rows: Sequence[Sequence[Any]]) -> pa.Table:
        if not rows:
            return self.schema.empty_table()
        return pa.table(list(zip(*rows, strict=True)), schema=self.schema)

    def encode(self, table: pa.Table, group_rows: int = CHUNK_ROWS) -> bytes:
        """A permanent file's bytes."""
        sink = BytesIO()
        with self.file(sink) as file:
            file.write_table(self.checked(table), row_group_size=group_rows)
        return sink.getvalue()

    @contextmanager
    def writer(self, path: Path) -> Iterator["TableWriter"]:
        with replacing(path) as scratch, self.file(scratch) as file:
            writer = TableWriter(self, file)
            yield writer
            writer.flush()

    def file(self, sink: Path | IO[bytes]) -> pq.ParquetWriter:
        """Whoever writes to it has the rows `checked`."""
        file = pq.ParquetWriter(sink, self.schema, **self._writing)
        file.add_key_value_metadata({_VERSION_KEY: str(self._version)})
        return file

    def chunks(
        self, path: Path, *columns: str, groups: Iterable[int] | None = None
    ) -> Iterator[pa.Table]:
        """Each row group in turn, checked. It has all columns if none is named."""
        with reading(path), self.open(path) as file:
            for group in range(file.num_row_groups) if groups is None else groups:
                yield self.checked(self.group(file, group, *columns), *columns)

    def open(self, path: Path, source: IO[bytes] | None = None) -> pq.ParquetFile:
        file = pq.ParquetFile(source or path, page_checksum_verification=True)
        version = (file.metadata.metadata or {}).get(_VERSION_KEY, b"0")
        require_format(path, int(version), self._version)
        return file

    def group(self, file: pq.ParquetFile, number: int, *columns: str) -> pa.Table:
        rows = file.read_row_group(number, columns or None, use_threads=False)
        return self.completed(rows, *columns)

    def read(self, path: Path, *columns: str, where: Filter | None = None) -> pa.Table:
        """`where` picks rows chunk by chunk, so that the rest are never in memory together."""
        empty = self.schema.empty_table().select(columns or self.schema.names)
        chunks = self.chunks(path, *columns)
        kept = (chunk.filter(where(chunk)) if where else chunk for chunk in chunks)
        return pa.concat_tables([empty, *kept])


class TableWriter:
    """Takes rows singly or as tables, and writes the same chunks either way."""

    def __init__(self, table_format: TableFormat, file: pq.ParquetWriter) -> None:
        self._format = table_format
        self._file = file
        self._rows: list[Sequence[Any]] = []
        self._parts: list[pa.Table] = []
        self._room = CHUNK_ROWS

    def add(self, row: Sequence[Any]) -> None:
        self._rows.append(row)
        self._room -= 1
        if not self._room:
            self.flush()

    def extend(self, table: pa.Table) -> None:
        self._gather()
        while len(table):
            part, table = table[: self._room], table[self._room :]
            self._parts.append(part)
            self._room -= len(part)
            if not self._room:
                self.flush()

    def flush(self) -> None:
        self._gather()
        if self._parts:
            chunk = pa.concat_tables(self._parts).combine_chunks()
            self._parts, self._room = [], CHUNK_ROWS
            self._file.write_table(self._format.checked(chunk))

    def _gather(self) -> None:
        if self._rows:
            self._parts.append(self._format.table(self._rows))
            self._rows.clear()


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Says what is wrong with a file that cannot be read, or whose rows are refused."""
    try:
        yield
    except FileNotFoundError:
        raise DamagedError(f"{shown(path)} is missing") from None
    except (*_UNREADABLE, LookupError, TypeError, *refusals()) as error:
        fault = str(error).strip().partition("\n")[0]
        raise DamagedError(f"{shown(path)} was altered: {fault}") from None


@contextmanager
def joining(**tables: pa.Table) -> Iterator["duckdb.DuckDBPyConnection"]:
    """A connection to DuckDB that alone sees these tables, each under its keyword."""
    # DuckDB has an allocator of its own, so it could not use the memory that Arrow has freed.
    pa.default_memory_pool().release_unused()
    # Opening a database takes longer than a small join, but only closing it frees its memory.
    is_small = sum(table.nbytes for table in tables.values()) < _SMALL_JOIN_BYTES
    with _kept_database().cursor() if is_small else _new_database() as db:
        hide_progress_bar(db)
        for name, table in tables.items():
            db.register(name, table)
        yield db


def _new_database() -> "duckdb.DuckDBPyConnection":
    import duckdb  # here, so that commands which join nothing start sooner

    # It downloads no extension, and spills no file into the user's folder.
    return duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": ""})


_kept_database = cache(_new_database)
# Its threads would be missing from a forked process.
os.register_at_fork(before=_kept_database.cache_clear)


def load_joining() -> None:
    """Imports what `joining` needs, for a command that has time to spare before it joins."""
    with suppress(ImportError):  # It is raised again there, when no call is in flight.
        for module in ("duckdb", "pyarrow.dataset"):
            import_module(module)


def unpacks_within(path: Path, most: int) -> bool:
    """Whether reading a stranger's file takes at most so many bytes, at no greater cost."""
    try:
        metadata = pq.read_metadata(path)
        columns = [metadata.schema.column(place) for place in range(metadata.num_columns)]
        groups = [metadata.row_group(place) for place in range(metadata.num_row_groups)]
        chunks = ((group.column(at), each) for group in groups for at, each in enumerate(columns))
        size = sum(
            abs(chunk.total_uncompressed_size) + abs(chunk.num_values) * max(8, column.length)
            for chunk, column in chunks
        )
        # A text that repeats is stored once, and then read once for each of its rows.
        texts = [each.path for each in columns if each.physical_type == "BYTE_ARRAY"]
        with pq.ParquetFile(path, read_dictionary=texts) as file:
            for group in range(len(groups)):
                if size <= most:
                    table = file.read_row_group(group, texts, use_threads=False)
                    size += sum(_repeated(part) for each in table.columns for part in each.chunks)
        return size <= most
    except _UNREADABLE as error:
        fault = str(error).strip().partition("\n")[0]
        raise DamagedError(f"{shown(path)} was altered: {fault}") from None


def _repeated(cells: pa.Array) -> int:
    """The bytes that a dictionary's cells take beyond the dictionary."""
    if pa.types.is_struct(cells.type):
        return sum(map(_repeated, cells.flatten()))
    if pa.types.is_nested(cells.type):
        return _repeated(cells.values)
    if not pa.types.is_dictionary(cells.type):
        return int(cells.nbytes)
    lengths = pc.binary_length(cells.dictionary)
    spread, once = (pc.sum(each).as_py() or 0 for each in (lengths.take(cells.indices), lengths))
    return int(max(0, spread - once))


def hide_progress_bar(database: "duckdb.DuckDBPyConnection") -> None:
    """DuckDB draws one on standard output. Where it cannot, it refuses to change the setting."""
    if database.sql("SELECT current_setting('enable_progress_bar')").fetchall() == [(True,)]:
        database.execute("SET enable_progress_bar = false")


def chunk_rows(table: pa.Table, most: int = CHUNK_ROWS) -> int:
    """How many of its rows to handle at once, so that long ones take no more memory."""
    return max(1, min(most, CHUNK_BYTES * len(table) // max(1, table.nbytes)))


def rows_at_once(file: pq.ParquetFile, most: int) -> int:
    """The same for a file, by its widest rows."""
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    widest = max((each.total_byte_size // max(1, each.num_rows) for each in groups), default=0)
    return max(1, min(most, CHUNK_BYTES // max(1, widest)))


def in_chunks(table: pa.Table, most: int = CHUNK_ROWS) -> Iterator[pa.Table]:
    size = chunk_rows(table, most)
    return (table.slice(start, size) for start in range(0, len(table), size))


def rows_of(table: pa.Table, *columns: str) -> Iterator[tuple[Any, ...]]:
    """Rows as tuples, of all columns if none is named. Far cheaper than a dict per row."""
    return zip(*(table[name].to_pylist() for name in columns or table.column_names), strict=True)
