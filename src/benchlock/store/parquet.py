"""Parquet files, each checked against its pandera schema when written and when read."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import pandera.pyarrow as pandera
import pyarrow as pa
import pyarrow.parquet as pq
from pandera.errors import SchemaError, SchemaErrors

from benchlock.errors import DamagedError
from benchlock.store.documents import require_format
from benchlock.store.files import replacing, shown
from benchlock.store.seal import seal_is_broken, sealed

# Large enough that validating costs little, small enough that memory stays flat.
BATCH_ROWS = 25_000

# Each model's thread reads its own run, and pandera fails when two validate at once.
_VALIDATING = threading.Lock()
_VERSION_KEY = b"benchlock.format"
# Statistics and Arrow's own schema would be most of a small file.
_WRITING = {
    "compression": "zstd",
    "write_page_checksum": True,
    "write_statistics": False,
    "store_schema": False,
}
_UNREADABLE = (OSError, ValueError, pa.ArrowException, SchemaError, SchemaErrors)


def required(name: str, kind: pa.DataType) -> pa.Field:
    return pa.field(name, kind, nullable=False)


class TableFormat:
    def __init__(
        self,
        *fields: pa.Field | tuple[str, pa.DataType],
        version: int = 1,
        allowed: Mapping[str, Sequence[str]] | None = None,
        unique: list[str] | None = None,
    ) -> None:
        self.schema = pa.schema(fields)
        self._version = version
        self._allowed = allowed or {}
        self._unique = unique

    @cached_property
    def _rules(self) -> pandera.DataFrameSchema:
        # `checked` compares the types itself, as pandera has none for binary and is slow at it.
        checks = {name: pandera.Check.isin(values) for name, values in self._allowed.items()}
        columns = {
            field.name: pandera.Column(checks=checks.get(field.name), nullable=field.nullable)
            for field in self.schema
        }
        return pandera.DataFrameSchema(columns, strict=True, ordered=True, unique=self._unique)

    def checked(self, table: pa.Table) -> pa.Table:
        if table.schema.types != self.schema.types:
            raise ValueError("a column is missing, or has the wrong type")
        with _VALIDATING:
            self._rules.validate(table)
        return table.cast(self.schema)

    def table(self, rows: Sequence[Sequence[Any]]) -> pa.Table:
        if not rows:
            return self.schema.empty_table()
        return pa.table(list(zip(*rows, strict=True)), schema=self.schema)

    def encode(self, table: pa.Table) -> bytes:
        """A permanent file's bytes."""
        sink = pa.BufferOutputStream()
        with self._file(sink) as file:
            file.write_table(self.checked(table), row_group_size=BATCH_ROWS)
        return sealed(bytes(sink.getvalue()))

    @contextmanager
    def writer(self, path: Path) -> Iterator["TableWriter"]:
        with replacing(path) as scratch, self._file(scratch) as file:
            writer = TableWriter(self, file)
            yield writer
            writer.flush()

    def _file(self, sink: Path | pa.NativeFile) -> pq.ParquetWriter:
        file = pq.ParquetWriter(sink, self.schema, **_WRITING)
        file.add_key_value_metadata({_VERSION_KEY: str(self._version)})
        return file

    def batches(self, path: Path, *columns: str) -> Iterator[pa.Table]:
        """Of all columns if none is named."""
        part = self._part(columns) if columns else self
        try:
            with pq.ParquetFile(path, page_checksum_verification=True) as file:
                version = (file.metadata.metadata or {}).get(_VERSION_KEY, b"0")
                require_format(path, int(version), self._version)
                for group in range(file.num_row_groups):
                    yield part.checked(
                        file.read_row_group(group, columns or None, use_threads=False)
                    )
        except FileNotFoundError:
            raise DamagedError(f"{shown(path)} is missing") from None
        except _UNREADABLE as error:
            fault = str(error).strip().partition("\n")[0]
            raise DamagedError(f"{shown(path)} was altered: {fault}") from None

    def _part(self, columns: Sequence[str]) -> "TableFormat":
        return TableFormat(*map(self.schema.field, columns), allowed=self._allowed)

    def read_sealed(self, path: Path) -> pa.Table:
        table = self.read(path)
        if seal_is_broken(path.read_bytes()):
            raise DamagedError(f"{shown(path)} was altered: it does not match its checksum")
        return table

    def read(self, path: Path, *columns: str) -> pa.Table:
        empty = self.schema.empty_table().select(columns or self.schema.names)
        return pa.concat_tables([empty, *self.batches(path, *columns)])


class TableWriter:
    """Takes rows one at a time and writes them in batches."""

    def __init__(self, table_format: TableFormat, file: pq.ParquetWriter) -> None:
        self._format = table_format
        self._file = file
        self._rows: list[Sequence[Any]] = []

    def add(self, row: Sequence[Any]) -> None:
        self._rows.append(row)
        if len(self._rows) >= BATCH_ROWS:
            self.flush()

    def flush(self) -> None:
        if self._rows:
            self._file.write_table(self._format.checked(self._format.table(self._rows)))
            self._rows.clear()


def rows_of(table: pa.Table, *columns: str) -> Iterator[tuple[Any, ...]]:
    """Rows as tuples, of all columns if none is named. Far cheaper than a dict per row."""
    return zip(*(table[name].to_pylist() for name in columns or table.column_names), strict=True)
