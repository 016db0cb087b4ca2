"""What the office sees while it takes calls."""

from dataclasses import replace

from .estimates import estimate
from .model import RoundError


def booking_list(round_):
    return [f"{stop.name} x{stop.boxes}" for stop in round_.stops]


def extra_cost(round_, stop):
    with_stop = replace(round_, stops=[*round_.stops, stop])
    return estimate(with_stop).cents - estimate(round_).cents


def best_round(rounds, stop):
    """The open round to which this stop adds least."""
    candidates = [each for each in rounds if not each.dispatched and each.room >= stop.boxes]
    if not candidates:
        raise RoundError(f"no van has room for {stop.name}")
    return min(candidates, key=lambda each: extra_cost(each, stop))
