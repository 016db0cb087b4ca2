"""Decides where a copy goes when it is scanned: a hold shelf, the van, or its own shelf.

A hold is `waiting` until a copy is set aside for it, then `coming` while that copy travels, and
`ready` once it is on the hold shelf. It ends as `collected`, `cancelled` or `expired`.
"""

from dataclasses import dataclass
from datetime import date, datetime

from . import branches, notices, policy

OPEN = "('waiting', 'coming', 'ready')"


@dataclass(frozen=True)
class Hold:
    id: int
    title_id: int
    patron_id: int
    pickup: str
    placed_at: datetime
    state: str
    copy_id: int | None
    kept_until: date | None


def queue(lib, title_id):
    sql = "SELECT * FROM holds WHERE title_id = ? AND state = 'waiting' ORDER BY id"
    return lib.all(Hold, sql, title_id)


def next_hold(lib, copy):
    return next((hold for hold in queue(lib, copy.title_id) if copy.can_reach(hold.pickup)), None)


def hold_on(lib, copy_id):
    return lib.one(Hold, f"SELECT * FROM holds WHERE copy_id = ? AND state IN {OPEN}", copy_id)


def route(lib, copy, here):
    hold = hold_on(lib, copy.id)
    if hold:
        destination = copy.bound_for or copy.location
    else:
        hold = next_hold(lib, copy)
        destination = hold.pickup if hold else copy.home
    if destination != here:
        lib.update("copies", copy.id, status="transit", location=here, bound_for=destination)
        if hold:
            lib.update("holds", hold.id, state="coming", copy_id=copy.id)
    elif hold:
        lib.update("copies", copy.id, status="hold_shelf", location=here, bound_for=None)
        _make_ready(lib, hold, copy, here)
    else:
        lib.update("copies", copy.id, status="shelved", location=here, bound_for=None)


def _make_ready(lib, hold, copy, here):
    last_day = hold.kept_until or branches.after_open_days(
        lib, here, lib.today(), policy.HOLD_SHELF_DAYS
    )
    lib.update("holds", hold.id, state="ready", copy_id=copy.id, kept_until=last_day)
    notices.hold_ready(lib, hold, here, last_day)


def release(lib, copy):
    """The copy's hold has let go of it. One that is travelling is dealt with where it arrives."""
    if copy.status == "hold_shelf":
        route(lib, copy, copy.location)
