"""CSV and TSV. The csv module gives each cell's exact text and each row's line."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from benchlock.core.errors import BenchlockError
from benchlock.suites.cases.rows import (
    MAX_CASE_BYTES,
    TOO_LARGE,
    Columns,
    Row,
    check_size,
    format_of,
    read_text,
)

_EXCEL_HINT = re.compile(r'"?sep=([^\w\n"])"?[,;\t]*$', re.IGNORECASE | re.MULTILINE)
ROWS_SEARCHED_FOR_HEADER = 30
_HOW_TO_QUOTE = 'wrap the whole cell in quotes and write each quote inside it as ""'


class Header(NamedTuple):
    delimiter: str
    line: int
    titles: list[str]
    above: list[tuple[int, list[str]]]


def read_delimited(path: Path, columns: Columns) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CASE_BYTES))
    name, text = path.name, read_text(path)
    delimiters = "\t,;|" if format_of(path) == ".tsv" else ",;\t|"
    if hint := _EXCEL_HINT.match(text):
        delimiters, text = hint[1], text[hint.end() :]
    source = io.StringIO(text)

    header = _find_header(source, name, delimiters, columns)
    # In a file typed as "id, question", the space belongs to the separator.
    spaced = len(header.titles) > 1 and all(title.startswith(" ") for title in header.titles[1:])
    records = _records(
        source, name, header.line, delimiter=header.delimiter, strict=True, skipinitialspace=spaced
    )
    _, titles = next(records, (0, []))
    if not titles:
        return
    named = {position: title for position, title in enumerate(titles) if title.strip()}
    layout = columns.layout(named.items(), f"{name} line {header.line}")
    columns.require(dict(layout), f"{name} line {header.line}")
    check_titles_above(header, name, "line")

    width = len(named)
    has_gaps = max(named) >= width
    for line, cells in records:
        place = f"{name} line {line}"
        if len(cells) != width or has_gaps:
            _check_shape(cells, named, header.delimiter, place)
        if cells == titles and width > 1:
            raise BenchlockError(f"{place}: the header appears again; remove this row")
        check_size("".join(cells), place)
        yield Row(place, {column: cells[position] for column, position in layout})


def _records(
    source: io.StringIO, name: str, first_line: int, **dialect: Any
) -> Iterator[tuple[int, list[str]]]:
    """The rows that hold anything, each with the line that it starts on."""
    source.seek(0)
    reader = csv.reader(islice(source, first_line - 1, None), **dialect)
    line = first_line
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield line, cells
            line = first_line + reader.line_num
    except csv.Error as error:
        if "field limit" in str(error):
            cause = f"{TOO_LARGE}, or close the quote that is left open"
        elif "end of data" in str(error):
            cause = f"a quote is never closed; {_HOW_TO_QUOTE}"
        else:
            cause = f"a quote is left open, or text follows a closing quote; {_HOW_TO_QUOTE}"
        raise BenchlockError(f"{name} line {line}: {cause}") from None


def _find_header(source: io.StringIO, name: str, delimiters: str, columns: Columns) -> Header:
    """The delimiter and the row that give the most of the suite's columns; on a tie, the first."""
    candidates = []
    for delimiter in delimiters:
        records = _records(source, name, 1, delimiter=delimiter)
        above: list[tuple[int, list[str]]] = []
        # A wrong delimiter can trip over quotes. The real reading reports what is left.
        with suppress(BenchlockError):
            for line, cells in islice(records, ROWS_SEARCHED_FOR_HEADER):
                candidates.append(Header(delimiter, line, cells, above))
                above = [*above, (line, cells)]
    nothing = Header(delimiters[0], 1, [], [])
    return max(candidates, key=lambda header: columns.fit(header.titles), default=nothing)


def check_titles_above(header: Header, name: str, unit: str) -> None:
    """A title may be passed over. A row as full as the header may be a case."""
    for line, cells in header.above:
        if _filled(cells) >= max(2, _filled(header.titles)):
            raise BenchlockError(
                f"{name} {unit} {line}: a full row stands above the header on {unit} {header.line}"
                "; move it below or remove it"
            )


def _check_shape(cells: list[str], named: dict[int, str], delimiter: str, place: str) -> None:
    width = max(named) + 1
    if len(cells) < width or _filled(cells[width:]):
        raise BenchlockError(
            f"{place}: the header has {width} cells and this row has {len(cells)}; fill every "
            f"column, and quote any cell that holds {delimiter!r} or a line break"
        )
    check_unnamed(cells, named, place)


def check_unnamed(cells: list[str], named: dict[int, str], place: str) -> None:
    # pandas and R write a table's index first, under no name.
    first = min(named, default=0)
    for position, cell in enumerate(cells[first:], start=first):
        if position not in named and cell.strip():
            raise BenchlockError(
                f"{place}: column {position + 1} has a value and no name; name it or remove it"
            )


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)
