"""Reads a whole sheet, reporting all its problems at once."""

from __future__ import annotations

import csv
import io
from dataclasses import MISSING, fields

from .cells import read_cell


class SheetError(ValueError):
    def __init__(self, problems: list[str]) -> None:
        super().__init__("; ".join(problems))
        self.problems = problems


def read_sheet(record: type, text: str) -> list:
    kinds = {field.name: field.type for field in fields(record)}
    required = {field.name for field in fields(record) if field.default is MISSING}
    records, problems = [], []
    for number, row in enumerate(csv.DictReader(io.StringIO(text)), start=2):
        values = {}
        for name, kind in kinds.items():
            cell = (row.get(name) or "").strip()
            if cell:
                try:
                    values[name] = read_cell(kind, cell)
                except ValueError as error:
                    problems.append(f"row {number}, {name}: {error}")
            elif name in required:
                problems.append(f"row {number}, {name}: must be filled in")
        if not problems:
            records.append(record(**values))
    if problems:
        raise SheetError(problems)
    return records
