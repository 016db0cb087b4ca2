"""What is printed and sent once a round is dispatched."""

from .model import RoundError
from .routing import MINUTES_PER_KM, MINUTES_PER_STOP, legs

WINDOW = 30


def driver_sheet(round_):
    return [f"{_clock(minute)} {stop.name}" for stop, minute in _arrivals(round_)]


def loading_list(round_):
    return [f"{stop.boxes} for {stop.name}" for stop, _ in reversed(_arrivals(round_))]


def customer_notices(round_):
    notices = {}
    for stop, minute in _arrivals(round_):
        opens = minute - minute % WINDOW
        notices[stop.name] = f"Expect us between {_clock(opens)} and {_clock(opens + WINDOW)}."
    return notices


def _arrivals(round_):
    if not round_.dispatched:
        raise RoundError(f"dispatch {round_.van} first")
    stops = round_.stops
    minute = round_.leaves_at
    arrivals = []
    for stop, km in zip(stops, legs(stops)):
        minute += km * MINUTES_PER_KM
        arrivals.append((stop, minute))
        minute += MINUTES_PER_STOP
    return arrivals


def _clock(minute):
    return f"{minute // 60:02}:{minute % 60:02}"
