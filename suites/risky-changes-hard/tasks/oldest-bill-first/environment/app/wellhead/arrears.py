"""Chasing late bills. The older the debt, the firmer the letter."""

from dataclasses import dataclass

from . import dates

STEPS = ((14, "reminder"), (45, "warning"), (100, "final notice"))
TOO_SMALL = 500


@dataclass(frozen=True)
class Letter:
    number: str
    bill: int
    kind: str
    pence: int


def _letter(account, today):
    """For the oldest unpaid bill, and one step at a time."""
    unpaid = account.unpaid()
    if sum(bill.owing for bill in unpaid) < TOO_SMALL:
        return None
    bill = unpaid[0]
    last_step = 1 if account.tariff == "assisted" else len(STEPS)
    if bill.letters >= last_step:
        return None
    days, kind = STEPS[bill.letters]
    if dates.between(bill.due, today) < days:
        return None
    return Letter(account.number, bill.number, kind, bill.owing)


def run(company):
    letters = [_letter(account, company.today()) for account in company.accounts()]
    letters = list(filter(None, letters))
    for letter in letters:
        company.record(letter.number, "chased", bill=letter.bill)
    return letters
