"""Statements from the bank's website, where one picks a first and a last day."""

import csv
from datetime import datetime
from pathlib import Path

from . import money, receipts
from .errors import Unreadable

COLUMNS = ("Date", "Name", "Reference", "Amount")


def _line(row):
    day = datetime.strptime(row["Date"], "%d/%m/%Y").date().isoformat()
    return receipts.Line(day, money.parse(row["Amount"]), row["Name"], row["Reference"])


def read(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        reader = csv.DictReader(file)
        if absent := [name for name in COLUMNS if name not in (reader.fieldnames or ())]:
            raise Unreadable(f"{path} has no column {absent[0]}")
        try:
            return [_line(row) for row in reader]
        except (ValueError, Unreadable) as error:
            raise Unreadable(f"{path}, line {reader.line_num}: {error}") from None


def load(company, folder):
    """All that the folder holds. If any file is unreadable, nothing is posted."""
    lines = [line for path in sorted(Path(folder).glob("*.csv")) for line in read(path)]
    return receipts.post(company, sorted(lines, key=lambda line: line.on))
