"""Fines grow night by night, so that a borrower's account always shows what is owed."""

from . import branches, catalogue, copies, ledger, patrons
from .errors import Refused


def chargeable_days(lib, loan, day):
    """Late days on which the lending branch was open."""
    count, each = 0, loan.due_on
    while each < day:
        each += branches.DAY
        count += branches.is_open(lib, loan.branch, each)
    return count


def fine_by(lib, loan, day):
    if not patrons.get(lib, loan.patron_id).rules.pays_fines:
        return 0
    terms = catalogue.get(lib, copies.get(lib, loan.copy_id).title_id).terms
    return min(chargeable_days(lib, loan, day) * terms.daily_fine, terms.fine_cap)


def _charged(lib, loan):
    """For the present due date. What ran up before a renewal stands by itself."""
    return lib.value(
        "SELECT coalesce(sum(pence), 0) FROM ledger "
        "WHERE loan_id = ? AND kind = 'fine' AND posted_on > ?",
        loan.id,
        loan.due_on,
    )


def accrue(lib, loan, day):
    more = fine_by(lib, loan, day) - _charged(lib, loan)
    if more > 0:
        ledger.post(lib, loan.patron_id, "fine", more, day, loan.id)


def waive(lib, loan, reason):
    """Lets the borrower off all that this loan has run up so far."""
    standing = ledger.total(lib, loan.id, "fine", "waiver")
    if standing <= 0:
        raise Refused("this loan has no fine to waive")
    ledger.post(lib, loan.patron_id, "waiver", -standing, lib.today(), loan.id, reason)
