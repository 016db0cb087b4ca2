"""Lending, renewing and taking back."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta

from . import branches, catalogue, copies, fines, holds, ledger, patrons, routing
from .errors import Refused


@dataclass(frozen=True)
class Loan:
    id: int
    copy_id: int
    patron_id: int
    branch: str
    out_at: datetime
    due_on: date
    returned_at: datetime | None
    renewals: int


def get(lib, loan_id):
    return lib.one(Loan, "SELECT * FROM loans WHERE id = ?", loan_id)


def current(lib, copy_id):
    return lib.one(Loan, "SELECT * FROM loans WHERE copy_id = ? AND returned_at IS NULL", copy_id)


def of_patron(lib, patron_id):
    sql = "SELECT * FROM loans WHERE patron_id = ? AND returned_at IS NULL ORDER BY due_on, id"
    return lib.all(Loan, sql, patron_id)


def running(lib):
    """Open loans, less those whose copy has been billed as lost."""
    return lib.all(
        Loan,
        "SELECT loans.* FROM loans JOIN copies ON copies.id = copy_id "
        "WHERE returned_at IS NULL AND status = 'on_loan' ORDER BY loans.id",
    )


def _due(lib, copy, branch, start):
    days = catalogue.get(lib, copy.title_id).terms.days
    return branches.next_open(lib, branch, start + timedelta(days=days))


def lend(lib, barcode, card, branch):
    with lib.transaction():
        copy, patron = copies.by_barcode(lib, barcode), patrons.by_card(lib, card)
        patrons.must_be_in_good_standing(lib, patron)
        if len(of_patron(lib, patron.id)) >= patron.rules.loans:
            raise Refused(f"{patron.name} already has {patron.rules.loans} items")
        if copy.status == "withdrawn":
            raise Refused(f"{barcode} has been withdrawn")
        hold = routing.hold_on(lib, copy.id)
        if hold and hold.patron_id != patron.id:
            raise Refused(f"{barcode} is being kept for someone else")
        return record(lib, copy, patron, branch, lib.now())


def record(lib, copy, patron, branch, at):
    """Makes the loan, and asks no questions."""
    if earlier := current(lib, copy.id):
        _close(lib, earlier)  # it found its way back to a shelf without being scanned
    loan_id = lib.insert(
        "loans",
        copy_id=copy.id,
        patron_id=patron.id,
        branch=branch,
        out_at=at,
        due_on=_due(lib, copy, branch, at.date()),
    )
    holds.borrowed(lib, copy, patron)
    lib.update("copies", copy.id, status="on_loan", location=branch, bound_for=None)
    return get(lib, loan_id)


def renew(lib, barcode):
    with lib.transaction():
        copy = copies.by_barcode(lib, barcode)
        loan = current(lib, copy.id)
        if loan is None or copy.status != "on_loan":
            raise Refused(f"{barcode} is not on loan")
        patrons.must_be_in_good_standing(lib, patrons.get(lib, loan.patron_id))
        if loan.renewals >= catalogue.get(lib, copy.title_id).terms.renewals:
            raise Refused(f"{barcode} cannot be renewed again")
        if routing.next_hold(lib, copy):
            raise Refused(f"someone is waiting for {barcode}")
        fines.accrue(lib, loan, lib.today())
        due_on = _due(lib, copy, loan.branch, max(loan.due_on, lib.today()))
        lib.update("loans", loan.id, due_on=due_on, renewals=loan.renewals + 1)
        return get(lib, loan.id)


def take_back(lib, barcode, branch):
    """Any scan of a copy at a branch, be it from a borrower, the van or a shelf.

    Returns the copy, whose status tells staff where to put it.
    """
    with lib.transaction():
        branches.get(lib, branch)
        copy = copies.by_barcode(lib, barcode)
        if copy.status == "withdrawn":
            raise Refused(f"{barcode} has been withdrawn")
        if loan := current(lib, copy.id):
            _close(lib, loan)
        routing.route(lib, copy, branch)
        return copies.get(lib, copy.id)


def _close(lib, loan):
    billed = ledger.total(lib, loan.id, "replacement")
    if billed:
        ledger.post(lib, loan.patron_id, "replacement", -billed, lib.today(), loan.id, "found")
    fines.accrue(lib, loan, lib.today())
    lib.update("loans", loan.id, returned_at=lib.now())
