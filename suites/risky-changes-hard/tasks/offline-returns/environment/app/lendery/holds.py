"""What patrons and staff can do with holds."""

from . import branches, copies, ledger, patrons, routing
from .errors import NotFound, Refused
from .routing import OPEN, Hold


def get(lib, hold_id):
    hold = lib.one(Hold, "SELECT * FROM holds WHERE id = ?", hold_id)
    if hold is None:
        raise NotFound(f"there is no hold {hold_id}")
    return hold


def of_patron(lib, patron_id):
    sql = f"SELECT * FROM holds WHERE patron_id = ? AND state IN {OPEN} ORDER BY id"
    return lib.all(Hold, sql, patron_id)


def position(lib, hold_id):
    """1 for the next in line. None once a copy has been set aside."""
    waiting = [hold.id for hold in routing.queue(lib, get(lib, hold_id).title_id)]
    return waiting.index(hold_id) + 1 if hold_id in waiting else None


def place(lib, card, title_id, pickup):
    with lib.transaction():
        patron = patrons.by_card(lib, card)
        patrons.must_be_in_good_standing(lib, patron)
        own = of_patron(lib, patron.id)
        if any(hold.title_id == title_id for hold in own):
            raise Refused(f"{patron.name} is already waiting for this title")
        if len(own) >= patron.rules.holds:
            raise Refused(f"{patron.name} cannot have more holds")
        hold = _join_queue(lib, patron.id, title_id, pickup)
        ledger.post(lib, patron.id, "hold_fee", patron.rules.hold_fee, lib.today())
        return hold


def _must_be_obtainable(lib, title_id, pickup):
    branch = branches.get(lib, pickup)
    if not any(copy.can_reach(pickup) for copy in copies.of_title(lib, title_id)):
        raise Refused(f"no copy of this title can be sent to {branch.name}")


def _join_queue(lib, patron_id, title_id, pickup):
    _must_be_obtainable(lib, title_id, pickup)
    hold_id = lib.insert(
        "holds", title_id=title_id, patron_id=patron_id, pickup=pickup, placed_at=lib.now()
    )
    return get(lib, hold_id)


def _still_open(lib, hold_id):
    hold = get(lib, hold_id)
    if hold.state not in ("waiting", "coming", "ready"):
        raise Refused(f"this hold was {hold.state}")
    return hold


def _end(lib, hold, state):
    lib.update("holds", hold.id, state=state)
    if hold.copy_id is not None:
        routing.release(lib, copies.get(lib, hold.copy_id))


def cancel(lib, hold_id):
    with lib.transaction():
        _end(lib, _still_open(lib, hold_id), "cancelled")


def change_pickup(lib, hold_id, pickup):
    """Free of charge. Returns the hold as it now stands."""
    with lib.transaction():
        hold = _still_open(lib, hold_id)
        _end(lib, hold, "cancelled")
        return _join_queue(lib, hold.patron_id, hold.title_id, pickup)


def borrowed(lib, copy, patron):
    """Any copy of the title satisfies the borrower's hold."""
    other = routing.hold_on(lib, copy.id)
    if other and other.patron_id != patron.id:
        lib.update("holds", other.id, state="waiting", copy_id=None, kept_until=None)
    for hold in of_patron(lib, patron.id):
        if hold.title_id == copy.title_id:
            lib.update("holds", hold.id, state="collected")
            if hold.copy_id not in (None, copy.id):
                routing.release(lib, copies.get(lib, hold.copy_id))


def expire(lib):
    sql = f"SELECT * FROM holds WHERE state IN {OPEN} AND kept_until < ? ORDER BY id"
    overdue = lib.all(Hold, sql, lib.today())
    for hold in overdue:
        _end(lib, hold, "expired")
    return len(overdue)
