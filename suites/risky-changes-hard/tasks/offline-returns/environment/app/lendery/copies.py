"""Physical items.

A copy's status is one of: shelved, on_loan, transit (in a crate or on the van), hold_shelf,
missing (not found at stocktaking), lost (billed to a borrower) and withdrawn.
"""

from dataclasses import dataclass
from datetime import date

from . import branches, catalogue, shelves
from .errors import NotFound, Refused

OUT_OF_STOCK = ("missing", "lost", "withdrawn")


@dataclass(frozen=True)
class Copy:
    id: int
    barcode: str
    title_id: int
    home: str
    location: str
    shelf_id: int | None
    status: str
    bound_for: str | None
    travels: int
    seen_on: date | None

    def can_reach(self, branch):
        return bool(self.travels) or branch == self.home


def add(lib, barcode, title_id, home, shelf=None, travels=True):
    catalogue.get(lib, title_id)
    branches.get(lib, home)
    with lib.transaction():
        if lib.value("SELECT 1 FROM copies WHERE barcode = ?", barcode):
            raise Refused(f"barcode {barcode} is already in use")
        copy_id = lib.insert(
            "copies", barcode=barcode, title_id=title_id, home=home, location=home, travels=travels
        )
        if shelf:
            shelve(lib, barcode, shelf)
    return get(lib, copy_id)


def get(lib, copy_id):
    return lib.one(Copy, "SELECT * FROM copies WHERE id = ?", copy_id)


def by_barcode(lib, barcode):
    copy = lib.one(Copy, "SELECT * FROM copies WHERE barcode = ?", barcode)
    if copy is None:
        raise NotFound(f"no copy has barcode {barcode}")
    return copy


def of_title(lib, title_id):
    """Those that are in stock."""
    found = lib.all(Copy, "SELECT * FROM copies WHERE title_id = ? ORDER BY id", title_id)
    return [copy for copy in found if copy.status not in OUT_OF_STOCK]


def shelve(lib, barcode, code):
    copy = by_barcode(lib, barcode)
    lib.update("copies", copy.id, shelf_id=shelves.find(lib, copy.home, code).id)


def rehome(lib, barcode, home):
    """It moves the next time that it is scanned."""
    branches.get(lib, home)
    lib.update("copies", by_barcode(lib, barcode).id, home=home, shelf_id=None)


def withdraw(lib, barcode):
    copy = by_barcode(lib, barcode)
    if copy.status not in ("shelved", "missing"):
        raise Refused(f"{barcode} cannot be withdrawn while its status is {copy.status}")
    lib.update("copies", copy.id, status="withdrawn", shelf_id=None)
