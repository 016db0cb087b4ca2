"""The morning's transfers, from the head baker's spreadsheet."""

import csv
import io
from collections import defaultdict
from dataclasses import dataclass, field

from .stock import StockError
from .transfers import transfer


@dataclass
class Outcome:
    done: list = field(default_factory=list)
    refused: dict = field(default_factory=dict)


def read_plan(text):
    """Rows of van, from, to, item and packs. A van's rows for one journey are one transfer."""
    journeys = defaultdict(list)
    for number, row in enumerate(csv.DictReader(io.StringIO(text)), start=2):
        try:
            journeys[row["van"], row["from"], row["to"]].append((row["item"], int(row["packs"])))
        except (KeyError, TypeError, ValueError):
            raise StockError(f"row {number} of the plan cannot be read") from None
    return journeys


def run_plan(db, text):
    outcome = Outcome()
    for (van, source, target), lines in read_plan(text).items():
        try:
            transfer(db, source, target, lines)
        except StockError as error:
            outcome.refused[van] = str(error)
        else:
            outcome.done.append(van)
    return outcome
