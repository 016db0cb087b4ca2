"""Excel workbooks. Each cell becomes text, as it is in a CSV."""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from datetime import date, datetime, time
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile

from benchlock.core.errors import BenchlockError
from benchlock.core.wording import listed
from benchlock.suites.cases.delimited import (
    ROWS_SEARCHED_FOR_HEADER,
    Header,
    check_titles_above,
    check_unnamed,
)
from benchlock.suites.cases.rows import Columns, Row, sheet_apart

_MOST_UNPACKED_MIB = 64
# In a number's format: quoted or escaped text, spacing, and a colour or currency in brackets.
_DECORATION = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')
_PADDED = re.compile(r"[^0#?.]*[#?,]*([0,]*)(?:\.(0*)[#?]*)?[^0#?]*")
# A cell's type, as openpyxl spells it.
_FORMULA, _ERROR, _NUMBER = "f", "e", "n"


class _Cell(NamedTuple):
    text: str
    fault: str | None = None
    """It matters only in a column that is used."""


class _Sheet(NamedTuple):
    place: str
    rows: dict[int, dict[int, _Cell]]
    """The cells that hold anything, by row from 1 and by column from 0."""
    merged: list[Any]

    def texts(self, line: int) -> list[str]:
        cells = self.rows[line]
        return [cells[at].text if at in cells else "" for at in range(max(cells) + 1)]

    def header(self, columns: Columns) -> Header:
        top = [(line, self.texts(line)) for line in islice(self.rows, ROWS_SEARCHED_FOR_HEADER)]
        headers = (Header("", line, texts, top[:at]) for at, (line, texts) in enumerate(top))
        return max(headers, key=lambda each: columns.fit(each.titles))


def read_workbook(path: Path, columns: Columns) -> Iterator[Row]:
    """The sheet that is named after a #, or else the only one with the suite's columns."""
    file, wanted = sheet_apart(path)
    try:
        sheets = _sheets(file, wanted)
    except (BadZipFile, ParseError, KeyError, ValueError, TypeError):
        raise BenchlockError(
            f"{file.name} is no Excel workbook, or has a password; save it again as .xlsx"
        ) from None
    fits = {name: columns.fit(sheet.header(columns).titles)[0] for name, sheet in sheets.items()}
    best = [name for name in fits if fits[name] == max(fits.values())]
    if best[1:] and columns.are_in(sheets[best[0]].header(columns).titles):
        raise BenchlockError(
            f"{file.name}: the sheets {listed(best)} each have the suite's columns; name those "
            f"that are meant, as {file.name}#{best[0]}"
        )
    if best:
        yield from _rows(sheets[best[0]], columns)


def _rows(sheet: _Sheet, columns: Columns) -> Iterator[Row]:
    header = sheet.header(columns)
    named = {at: title for at, title in enumerate(header.titles) if title.strip()}
    layout = columns.layout(named.items(), f"{sheet.place} row {header.line}")
    columns.require(dict(layout), f"{sheet.place} row {header.line}")
    check_titles_above(header, sheet.place, "row")
    _fill_merged(sheet, header.line)
    used = {at for at, title in named.items() if columns.reaches(title) or title[:2] == "__"}
    for line in (line for line in sheet.rows if line > header.line):
        place, texts = f"{sheet.place} row {line}", sheet.texts(line)
        if texts == header.titles and len(named) > 1:
            raise BenchlockError(f"{place}: the header appears again; remove this row")
        check_unnamed(texts, named, place)
        for at, cell in sheet.rows[line].items():
            if cell.fault and at in used:
                raise BenchlockError(f"{place}: {named[at]} {cell.fault}")
        texts += [""] * len(header.titles)
        yield Row(place, {column: texts[at] for column, at in layout})


def _fill_merged(sheet: _Sheet, header_line: int) -> None:
    """A cell that is merged downwards belongs to each of its rows."""
    for area in sheet.merged:
        first = sheet.rows.get(area.min_row, {}).get(area.min_col - 1)
        if first is None or area.min_row <= header_line:
            continue
        if area.max_col > area.min_col:
            first = first._replace(fault=f"is merged across columns ({area.coord}); unmerge it")
        for line in sheet.rows.keys() & range(area.min_row, area.max_row + 1):
            sheet.rows[line] |= dict.fromkeys(range(area.min_col - 1, area.max_col), first)


def _sheets(file: Path, wanted: str | None) -> dict[str, _Sheet]:
    from openpyxl import load_workbook

    with ZipFile(file) as archive:
        if sum(each.file_size for each in archive.infolist()) > _MOST_UNPACKED_MIB * 2**20:
            raise BenchlockError(
                f"{file.name} unpacks to more than {_MOST_UNPACKED_MIB} MiB; save the cases as CSV"
            )
    # One reading tells which cells are formulas, and the other what they came to.
    with (
        warnings.catch_warnings(action="ignore"),
        closing(load_workbook(file, read_only=True)) as written,
    ):
        book = load_workbook(file, data_only=True)
        if wanted and wanted not in book.sheetnames:
            raise BenchlockError(
                f"{file.name} has no sheet {wanted}, only {listed(book.sheetnames)}"
            )
        sheets = {
            each.title: _Sheet(
                f"{file.name}#{each.title}",
                _cells(written[each.title], each),
                list(each.merged_cells.ranges),
            )
            for each in book.worksheets
            if each.title == wanted or (not wanted and each.sheet_state == "visible")
        }
    return {name: sheet for name, sheet in sheets.items() if sheet.rows}


def _cells(written: Any, worked_out: Any) -> dict[int, dict[int, _Cell]]:
    rows: dict[int, dict[int, _Cell]] = defaultdict(dict)
    written.reset_dimensions()  # Some programs state a wrong size.
    for source in (cell for row in written.iter_rows() for cell in row if cell.value is not None):
        cell, fault = worked_out.cell(source.row, source.column), None
        if source.data_type == _FORMULA and cell.value is None and cell.data_type == _NUMBER:
            fault = "is a formula with no saved result; open the file in Excel, and save it"
        elif cell.data_type == _ERROR:
            fault = f"holds the error {cell.value}; correct it"
        if (text := _text(cell.value, cell.number_format)).strip() or fault:
            rows[source.row][source.column - 1] = _Cell(text, fault)
    return dict(rows)


def _text(value: Any, number_format: str) -> str:
    from openpyxl.utils.escape import unescape

    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return _number(value, number_format)
    if isinstance(value, datetime):
        return value.date().isoformat() if value.time() == time() else value.isoformat(" ")
    if isinstance(value, time):
        return value.isoformat("auto" if "s" in number_format or value.second else "minutes")
    if isinstance(value, date):
        return value.isoformat()
    return "" if value is None else re.sub(r"\r\n?", "\n", unescape(str(value)))


def _number(value: float, number_format: str) -> str:
    """With the zeros and the % that its format shows, and never rounded by it."""
    # A second section is for negative numbers.
    sections = _DECORATION.sub("", number_format).split(";")
    shape = sections[1] if value < 0 and sections[1:] else sections[0]
    percent = "%" * ("%" in shape)
    # Excel keeps 15 digits, and what follows them is the noise of binary fractions.
    exact = Decimal(value if isinstance(value, int) else f"{value:.15g}").scaleb(2 * len(percent))
    whole, _, fraction = f"{abs(exact):f}".partition(".")
    if padding := _PADDED.fullmatch(shape):
        whole = whole.zfill(padding[1].count("0"))
        fraction = fraction.ljust(len(padding[2] or ""), "0")
    return f"{'-' * (value < 0)}{whole}{'.' * bool(fraction)}{fraction}{percent}"
