"""What the readers of all formats share: rows, column names and limits."""

import gzip
import re
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from benchlock.core.errors import BenchlockError

MAX_CASE_BYTES = 8 * 2**20
TOO_LARGE = f"the case is larger than {MAX_CASE_BYTES // 2**20} MiB; shorten it"

Layout = list[tuple[str, int]]
"""Each name that a row gets, with the position of its column."""

_ABSENT = object()
_INDEX = re.compile(r"-?[0-9]{1,9}")


class Row(NamedTuple):
    place: str
    """Where a message sends the user, such as "cases.csv line 7"."""
    values: dict[str, Any]
    folder: Path = Path()
    """Its file's, where the paths of its images start."""
    written: Mapping[str, Any] | None = None
    """Its own cells, if `values` also has defaults or the text of linked files."""
    foreign: Any = None
    """In place of `values`, a record that `Columns.is_foreign` left for its caller to read."""


class Columns:
    """Matches a file's column names to a suite's, whatever their case, spaces or dashes."""

    def __init__(
        self, required: Collection[str], optional: Collection[str], binary: Collection[str] = ()
    ) -> None:
        self._binary = binary
        self.required = sorted(required)
        self._wanted = sorted({*required, *optional})
        self._paths = [name for name in self._wanted if "." in name]
        self._layouts: dict[tuple[str, ...], Layout] = {}

    def fit(self, header: Iterable[str]) -> tuple[int, int]:
        """How much a row looks like the header: the required and the wanted names that it has."""
        present = set(map(fold, header))
        return (
            sum(fold(name) in present for name in self.required),
            sum(fold(name) in present for name in self._wanted),
        )

    def are_in(self, titles: Collection[str]) -> bool:
        """Whether these names have all the required columns, or the objects that hold them."""
        present = set(map(fold, titles))
        return all({fold(name), fold(name.split(".")[0])} & present for name in self.required)

    def is_foreign(self, record: Any) -> bool:
        """Whether a record is in another tool's shape."""
        return False

    def reaches(self, title: str) -> bool:
        """Whether the suite uses a file's column, or something nested in it."""
        return any(fold(title) in (fold(name), fold(name.split(".")[0])) for name in self._wanted)

    def used(self, row: Row) -> dict[str, Any]:
        """The cells that must be JSON."""
        names = (name for name in self._wanted if name not in self._binary)
        return {name: row.values[name] for name in names if name in row.values}

    def layout(self, header: Iterable[tuple[int, str]], place: str) -> Layout:
        layout: Layout = []
        seen: set[str] = set()
        for position, title in header:
            if (folded := fold(title)) in seen:
                raise BenchlockError(
                    f"{place}: the column {title.strip()!r} appears twice, letter case and spacing "
                    "aside; rename or remove one"
                )
            seen.add(folded)
            spellings = [name for name in self._wanted if fold(name) == folded]
            layout += [(name, position) for name in spellings or [self.spelling(title)]]
        return layout

    def spelling(self, title: str) -> str:
        """The name of a column that the suite does not name."""
        return title.strip().lower()

    def require(self, present: Collection[str], place: str) -> None:
        for name in self.required:
            if name not in present:
                found = ", ".join(map(repr, present))
                raise BenchlockError(
                    f"{place}: no column {name!r} among {found or 'none':.300}; "
                    "add it or correct the name"
                )

    def row(self, record: Any, place: str) -> Row:
        is_foreign = self.is_foreign(record)
        return Row(place, {}, foreign=record) if is_foreign else self.plain_row(record, place)

    def plain_row(self, record: Mapping[str, Any], place: str) -> Row:
        """The row for a JSON object, whose keys may differ from those of its neighbours."""
        keys, cells = tuple(record), tuple(record.values())
        if (layout := self._layouts.get(keys)) is None:
            layout = self._layouts[keys] = self.layout(enumerate(keys), place)
        values = {name: cells[position] for name, position in layout}
        for path in self._paths:
            if path not in values and (found := _follow(record, path.split("."))) is not _ABSENT:
                values[path] = found
        self.require(values, place)
        return Row(place, values)


def format_of(path: Path) -> str:
    """The suffix that names the format, such as .csv for cases.csv.gz."""
    return Path(sheet_apart(path)[0].name.lower().removesuffix(".gz")).suffix


def sheet_apart(path: Path) -> tuple[Path, str | None]:
    """The file, and the sheet that is named in cases.xlsx#Sheet."""
    found = re.fullmatch(r"(.*\.xlsx)#(.+)", path.name, re.IGNORECASE)
    return (path.with_name(found[1]), found[2]) if found else (path, None)


def read_text(path: Path) -> str:
    """The file's text, with every kind of line end as a line feed."""
    try:
        with _opened(path) as file:
            return file.read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise BenchlockError(
            f"{path.name} line {line}: the text is not UTF-8; save the file as UTF-8"
        ) from None


def read_lines(path: Path) -> Iterator[str]:
    """The same text, a line at a time."""
    try:
        with _opened(path) as file:
            # Read by the line, a file is decoded in pieces so small that long cases are slow.
            while lines := file.read(2**18) + file.readline():
                yield from lines.removesuffix("\n").split("\n")
    except UnicodeDecodeError:
        read_text(path)  # It can say which line is at fault.
        raise


@contextmanager
def _opened(path: Path) -> Iterator[TextIO]:
    try:
        opener = gzip.open if path.suffix.lower() == ".gz" else open
        with opener(path, "rt", encoding="utf-8-sig") as file:
            yield file
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise BenchlockError(f"{path.name}: not a whole gzip file; compress it again") from None


def check_size(case: str, place: str) -> None:
    # A character is at most four bytes, which spares nearly every case the encoding.
    if len(case) * 4 > MAX_CASE_BYTES and len(case.encode()) > MAX_CASE_BYTES:
        raise BenchlockError(f"{place}: {TOO_LARGE}")


def fold(name: str) -> str:
    # A template cannot spell "Question text", and reaches it as question_text.
    return "_".join(name.replace("-", " ").casefold().split())


def value_at(record: Mapping[str, Any], path: str) -> Any:
    """The value of a column or of a dotted path, or None."""
    found = record[path] if path in record else _follow(record, path.split("."))
    return None if found is _ABSENT else found


def _follow(value: Any, path: Sequence[str]) -> Any:
    for step in path:
        if isinstance(value, list) and _INDEX.fullmatch(step):
            if not -len(value) <= int(step) < len(value):
                return _ABSENT
            value = value[int(step)]
            continue
        if not isinstance(value, dict):
            return _ABSENT
        keys = [step] if step in value else [key for key in value if fold(key) == fold(step)]
        if len(keys) != 1:
            return _ABSENT
        value = value[keys[0]]
    return value
