"""The files for the meter readers' handhelds, which know a property by its meter."""

import csv
import io
from dataclasses import dataclass, field

from . import dates, readings
from .errors import WellheadError

READ_EVERY = 150
EXCUSES = {"NA": "no access", "DG": "dog", "FL": "chamber flooded", "NF": "meter not found"}


@dataclass
class Round:
    taken: int = 0
    skipped: list = field(default_factory=list)
    rejected: list = field(default_factory=list)


def _street(account):
    house, _, street = account.address.partition(" ")
    return (street, int(house)) if house.isdigit() else (account.address, 0)


def _is_due(account, today):
    seen = [each for each in account.supply.readings if each.source in ("reader", "fitter")]
    return dates.between(seen[-1].on, today) >= READ_EVERY


def plan(company):
    """Street by street. The last reading is left out, so that it cannot be copied."""
    due = [each for each in readings.by_serial(company).values() if _is_due(each, company.today())]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for account in sorted(due, key=_street):
        writer.writerow([account.supply.serial, account.supply.dials, account.address])
    return text.getvalue()


def load(company, text):
    """Each line is a serial, and then a reading or an excuse."""
    accounts, outcome = readings.by_serial(company), Round()
    for serial, answer in filter(None, csv.reader(io.StringIO(text))):
        if serial not in accounts:
            outcome.rejected.append((serial, "no such meter"))
        elif not answer.isdigit():
            outcome.skipped.append((serial, EXCUSES.get(answer, answer)))
        else:
            try:
                readings.take(company, accounts[serial].number, int(answer))
                outcome.taken += 1
            except WellheadError as error:
                outcome.rejected.append((serial, str(error)))
    return outcome
