"""What patrons owe. A positive entry is a charge, and a negative balance is credit."""

from dataclasses import dataclass
from datetime import date

from .errors import Invalid

KINDS = ("fine", "waiver", "replacement", "hold_fee", "payment")


@dataclass(frozen=True)
class Entry:
    id: int
    patron_id: int
    loan_id: int | None
    kind: str
    pence: int
    posted_on: date
    note: str


def pounds(pence):
    sign = "-" if pence < 0 else ""
    return f"{sign}£{abs(pence) // 100}.{abs(pence) % 100:02d}"


def post(lib, patron_id, kind, pence, day, loan_id=None, note=""):
    if kind not in KINDS:
        raise Invalid(f"{kind} is not a kind of entry")
    if pence:
        lib.insert(
            "ledger",
            patron_id=patron_id,
            loan_id=loan_id,
            kind=kind,
            pence=pence,
            posted_on=day,
            note=note,
        )


def pay(lib, patron_id, pence, method="cash"):
    if pence <= 0:
        raise Invalid("a payment must be more than nothing")
    post(lib, patron_id, "payment", -pence, lib.today(), note=method)


def balance(lib, patron_id):
    return lib.value("SELECT coalesce(sum(pence), 0) FROM ledger WHERE patron_id = ?", patron_id)


def total(lib, loan_id, *kinds):
    found = lib.all(Entry, "SELECT * FROM ledger WHERE loan_id = ?", loan_id)
    return sum(entry.pence for entry in found if entry.kind in kinds)


def entries(lib, patron_id):
    return lib.all(Entry, "SELECT * FROM ledger WHERE patron_id = ? ORDER BY id", patron_id)
