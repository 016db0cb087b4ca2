"""The monthly run over all accounts."""

import calendar
from dataclasses import dataclass, field
from datetime import date

from hiredesk.issuing import issue
from hiredesk.statement import build_statement

# A smaller balance is not worth the postage, and is carried forward.
SMALLEST_BALANCE = 200


@dataclass
class MonthEnd:
    as_of: date
    letters: dict = field(default_factory=dict)
    carried_forward: list = field(default_factory=list)
    owed_to_us: int = 0
    owed_by_us: int = 0


def last_day(year, month):
    return date(year, month, calendar.monthrange(year, month)[1])


def run_month(ledger, year, month, journal):
    """Issue a statement to every customer with a balance, in either direction."""
    run = MonthEnd(last_day(year, month))
    for number, customer in sorted(ledger.customers.items()):
        if customer.joined > run.as_of:
            continue
        statement = build_statement(ledger, number, run.as_of)
        run.owed_to_us += max(statement.due, 0)
        run.owed_by_us += max(-statement.due, 0)
        if abs(statement.due) >= SMALLEST_BALANCE:
            run.letters[number] = issue(statement, journal)
        elif statement.due:
            run.carried_forward.append(number)
    return run
