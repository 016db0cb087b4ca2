"""Cases from the files that people keep them in."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import compress
from pathlib import Path

from benchlock.core.errors import BenchlockError
from benchlock.core.hashing import digest
from benchlock.suites.cases.delimited import read_delimited
from benchlock.suites.cases.excel import read_workbook
from benchlock.suites.cases.json_files import read_json, read_json_lines
from benchlock.suites.cases.parquet import read_parquet
from benchlock.suites.cases.rows import Columns, Row, fold, format_of
from benchlock.suites.cases.yaml_files import read_yaml_cases

__all__ = ["Row", "fold", "read_cases", "read_rows", "with_ids", "with_lasting_ids"]

_LONGEST_NAME = 60

_READERS = {
    ".csv": read_delimited,
    ".tsv": read_delimited,
    ".jsonl": read_json_lines,
    ".ndjson": read_json_lines,
    ".json": read_json,
    ".parquet": read_parquet,
    ".yaml": read_yaml_cases,
    ".yml": read_yaml_cases,
    ".xlsx": read_workbook,
}


def read_cases(
    path: Path,
    required: Collection[str],
    optional: Collection[str] = (),
    binary: Collection[str] = (),
) -> Iterator[Row]:
    """Every case in the file, in order, as it is read.

    Columns named in `required` or `optional` come back spelled that way, and the others in lower
    case. A name may be a dotted path into nested objects. Only the named columns are sure to
    have their values. Those in `binary` may hold bytes.
    """
    return read_rows(path, Columns(required, optional, binary))


def read_rows(path: Path, columns: Columns) -> Iterator[Row]:
    reader = _READERS.get(format_of(path))
    if reader is None:
        raise BenchlockError(f"{path.name}: unknown format; save it as {', '.join(_READERS)}")
    if reader is read_parquet and path.suffix.lower() == ".gz":
        raise BenchlockError(
            f"{path.name}: unpack it, or name it .parquet if it is parquet already"
        )
    try:
        rows = reader(path, columns)
        if (first := next(rows, None)) is None:
            raise BenchlockError(f"{path.name} has no rows; add at least one case")
        yield first
        yield from rows
    except OSError as error:
        raise BenchlockError(f"cannot read {path}: {error.strerror or error}") from None


def with_ids(rows: Iterable[Row], column: str = "id") -> Iterator[tuple[str, Row]]:
    """Each row with its id as text. Where no row has the column, ids count from 1."""
    places: dict[str, str] = {}
    first = None
    for number, row in enumerate(rows, start=1):
        first = first or row
        if column not in first.values:
            # Once a row has the column, the first is at fault for lacking it.
            yield _id(first, column) if column in row.values else str(number), row
            continue
        if (name := _id(row, column)) in places:
            raise BenchlockError(
                f"{row.place}: the {column} {name!r} is already used at {places[name]}; "
                "give each row its own"
            )
        places[name] = row.place
        yield name, row


def with_lasting_ids(
    rows: Iterable[Row], column: str, asked: Collection[str]
) -> Iterator[tuple[str, Row]]:
    """A row with no id is named after its description, or by a hash of the cells that are `asked`.

    So it keeps its name, and all that was bought or pinned under it, wherever it is moved.
    """
    rows, asked = list(rows), set(map(fold, asked))
    have_ids = [row.values.get(column) not in (None, "") for row in rows]
    taken = Counter(name for name, _ in with_ids(compress(rows, have_ids), column))
    titles = Counter(map(_title, rows)) + taken
    for row, has_id in zip(rows, have_ids, strict=True):
        if has_id:
            yield _id(row, column), row
            continue
        if not (name := _title(row)) or titles[name] > 1:
            own = row.values if row.written is None else row.written
            cells = {fold(key): str(cell) for key, cell in own.items() if fold(key) in asked}
            name = f"{name or 'case'}-{digest(cells)[:8]}"
        taken[name] += 1
        yield name if taken[name] == 1 else f"{name}-{taken[name]}", row


def _title(row: Row) -> str:
    words = re.findall(r"[^\W_]+", str(row.values.get("description") or "").lower())
    return "-".join(words)[:_LONGEST_NAME].rstrip("-")


def _id(row: Row, column: str) -> str:
    value = row.values.get(column)
    if value is None or not str(value).strip():
        raise BenchlockError(f"{row.place}: {column!r} is empty; fill it in on every row")
    if type(value) not in (str, int):
        raise BenchlockError(
            f"{row.place}: {column!r} is {value!r:.80}; make it text or a whole number"
        )
    return str(value).strip()
