"""What is on the shelves."""

from .diary import note
from .orders import close_order, order_if_low


class StockError(Exception):
    """A movement that cannot be made."""


def on_hand(db, site, item):
    row = db.execute("SELECT packs FROM stock WHERE site = ? AND item = ?", (site, item)).fetchone()
    return row[0] if row else 0


def put(db, site, item, packs):
    _require_some(item, packs)
    db.execute(
        "INSERT INTO stock VALUES (?, ?, ?)"
        " ON CONFLICT (site, item) DO UPDATE SET packs = packs + excluded.packs",
        (site, item, packs),
    )


def take(db, site, item, packs):
    _require_some(item, packs)
    taken = db.execute(
        "UPDATE stock SET packs = packs - ? WHERE site = ? AND item = ? AND packs >= ?",
        (packs, site, item, packs),
    )
    left = on_hand(db, site, item)
    if not taken.rowcount:
        raise StockError(f"{site} has {left} {item}, not {packs}")
    order_if_low(db, site, item, left)


def receive(db, site, item, packs):
    with db:
        put(db, site, item, packs)
        close_order(db, site, item)
        note(db, f"{packs} {item} delivered to {site}", "movement")


def write_off(db, site, item, packs, reason):
    with db:
        take(db, site, item, packs)
        note(db, f"{packs} {item} written off at {site}: {reason}", "movement")


def _require_some(item, packs):
    if packs <= 0:
        raise StockError(f"cannot move {packs} {item}")
