"""Billing for items that never come back.

The by-laws let us bill only when the borrower has had two weeks to act on a final notice.
"""

from datetime import timedelta

from . import catalogue, copies, ledger, loans, notices, outbox

GRACE = timedelta(days=14)
HANDLING = 250


def _warned_on(lib, loan):
    warning = outbox.find(lib, f"final/{loan.id}")
    return warning.sent_on if warning else None


def is_billable(lib, loan):
    if notices.stage(loan, lib.today()) != "final":
        return False
    warned_on = _warned_on(lib, loan)
    return warned_on is not None and warned_on + GRACE <= lib.today()


def bill(lib, loan):
    copy = copies.get(lib, loan.copy_id)
    pence = catalogue.get(lib, copy.title_id).price + HANDLING
    ledger.post(lib, loan.patron_id, "replacement", pence, lib.today(), loan.id)
    lib.update("copies", copy.id, status="lost")
    notices.bill(lib, loan, ledger.pounds(pence))


def run(lib):
    due = [loan for loan in loans.running(lib) if is_billable(lib, loan)]
    for loan in due:
        bill(lib, loan)
    return len(due)
