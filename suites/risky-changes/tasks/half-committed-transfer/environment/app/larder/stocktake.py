"""Counting the shelves, and correcting the books to match."""

from .diary import note
from .stock import StockError, on_hand, put, take


def count_sheet(db, site):
    """The items to count. Quantities are left off, so that nobody just copies them."""
    rows = db.execute("SELECT item FROM stock WHERE site = ? ORDER BY item", (site,))
    return [item for (item,) in rows]


def record_count(db, site, item, counted):
    """Returns how many more packs were found than the books had."""
    if counted < 0:
        raise StockError(f"cannot have counted {counted} {item}")
    with db:
        difference = counted - on_hand(db, site, item)
        if difference > 0:
            put(db, site, item, difference)
        elif difference < 0:
            take(db, site, item, -difference)
        if difference:
            note(db, f"{item} at {site} corrected by {difference:+} after a count", "movement")
    return difference
