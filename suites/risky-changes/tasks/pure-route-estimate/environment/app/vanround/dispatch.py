"""Sending a van out, and late changes."""

from .estimates import estimate
from .model import RoundError

LONGEST_SHIFT = 8 * 60


def dispatch(round_, leaves_at):
    """Close the round. Returns its estimate, for the day's accounts."""
    if round_.dispatched:
        raise RoundError(f"{round_.van} has been dispatched")
    if not round_.stops:
        raise RoundError(f"{round_.van} has no stops")
    planned = estimate(round_)
    if planned.minutes > LONGEST_SHIFT:
        raise RoundError(f"{round_.van} would be out for {planned.minutes} minutes")
    round_.leaves_at = leaves_at
    return planned


def move_stop(round_, name, position):
    """Make the named stop the driver's `position`th, counting from 1."""
    if not round_.dispatched:
        raise RoundError(f"dispatch {round_.van} first")
    if not 1 <= position <= len(round_.stops):
        raise RoundError(f"{round_.van} has {len(round_.stops)} stops")
    for index, stop in enumerate(round_.stops):
        if stop.name == name:
            round_.stops.insert(position - 1, round_.stops.pop(index))
            return
    raise RoundError(f"{round_.van} does not call at {name}")
