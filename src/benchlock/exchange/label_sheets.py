"""The sample of `benchlock label` as a spreadsheet, there and back."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchlock.core.errors import BenchlockError
from benchlock.core.escaping import printable, spreadsheet
from benchlock.core.files import replacing, shown
from benchlock.core.wording import listed
from benchlock.pipeline.corrections.labelling import Card, Dealer
from benchlock.suites.cases.delimited import read_delimited
from benchlock.suites.cases.rows import Columns, Row, format_of

_HEADER = ("id", "question", "rubric", "answer", "choices", "label")
_WIDTHS = (20, 50, 40, 70, 12, 10)
_WORKBOOK = ".xlsx"
_LONGEST_CELL = 32_767
_CUT = "\n[Too long for a cell. Label this one in a terminal.]"
_NOT_IN_XML = re.compile("[\ufffe\uffff]")


def write_sheet(path: Path, cards: Sequence[Card]) -> None:
    if path.suffix.lower() not in (".csv", _WORKBOOK):
        raise BenchlockError(f"{shown(path)}: name a file that ends in .csv or {_WORKBOOK}")
    if path.exists():
        raise BenchlockError(f"{shown(path)} exists, and may hold labels: name a new file")
    rows = [
        [_id(card), *map(_fitted, (card.question, card.rubric, card.answer)), card.choices, ""]
        for card in cards
    ]
    with replacing(path) as scratch:
        if path.suffix.lower() == _WORKBOOK:
            _write_workbook(scratch, rows)
        else:
            # Without the mark, Excel reads UTF-8 as the local code page.
            scratch.write_bytes(spreadsheet(_HEADER, rows).encode("utf-8-sig"))


def _id(card: Card) -> str:
    """The letters in front keep a spreadsheet from reading it as a number."""
    return f"id-{card.item.id[:12]}"


def _fitted(text: str) -> str:
    text = _NOT_IN_XML.sub("\ufffd", printable(text))
    return text if len(text) < _LONGEST_CELL else text[: _LONGEST_CELL - 1 - len(_CUT)] + _CUT


def _write_workbook(path: Path, rows: Sequence[Sequence[str]]) -> None:
    from openpyxl import Workbook
    from openpyxl.styles import Alignment

    book = Workbook()
    sheet = book.worksheets[0]
    for row in (_HEADER, *rows):
        sheet.append([text or None for text in row])
    for letter, width in zip("ABCDEF", _WIDTHS, strict=True):
        sheet.column_dimensions[letter].width = width
        for cell in sheet[letter]:
            cell.alignment = Alignment(wrap_text=True, vertical="top")
            if cell.value is not None:
                cell.data_type = "s"  # Text that starts with = would be stored as a formula.
    sheet.freeze_panes = "A2"
    book.save(path)


def read_sheet(path: Path, dealer: Dealer) -> list[tuple[Card, float]]:
    """The rows that have a label. Any fault refuses them all."""
    rows = [
        (row.place, str(row.values["id"] or "").strip().lower(), said)
        for row in _rows(path)
        if (said := "" if row.values["label"] is None else str(row.values["label"]).strip())
    ]
    if not rows:
        raise BenchlockError(f"{shown(path)} has no label: fill in its column `label`, and save it")
    wanted, cards = {name for _, name, _ in rows}, dict[str, Card]()
    for each in dealer.every_card():
        if _id(each) in wanted:
            cards[_id(each)] = each
        if len(cards) == len(wanted):
            break
    faults, found = [], dict[str, tuple[str, float]]()
    for place, name, said in rows:
        if not (card := cards.get(name)):
            faults.append(
                f"{place}: no judged answer has the id {name!r:.40}; if its rubric has changed, or "
                "it is withheld or waits for the judge, remove the row"
            )
        elif (value := card.value(said)) is None:
            faults.append(f"{place}: the label is {said!r:.40}; write {card.choices}, or nothing")
        elif found.setdefault(name, (place, value))[1] != value:
            faults.append(f"{place}: {found[name][0]} gives the same id another label")
    if faults:
        raise BenchlockError("no label was kept.\n" + listed(faults, 10, "\n"))
    return [(cards[name], value) for name, (_, value) in found.items()]


def _rows(path: Path) -> Iterator[Row]:
    columns = Columns(required=("id", "label"), optional=_HEADER)
    if format_of(path) == _WORKBOOK:
        from benchlock.suites.cases.excel import read_workbook

        return read_workbook(path, columns)
    return read_delimited(path, columns)
