"""Reads the timetable."""

import re
from datetime import time, timedelta

from .rules import Daily, Every, Weekly

WEEKDAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
SPAN = re.compile(r"([1-9]\d*)([mh])")
UNITS = {"m": timedelta(minutes=1), "h": timedelta(hours=1)}


class TimetableError(ValueError):
    """A line that cannot be understood."""


def parse_timetable(text):
    rules = {}
    for number, line in enumerate(text.splitlines(), start=1):
        words = line.partition("#")[0].split()
        if not words:
            continue
        if words[0] in rules:
            raise TimetableError(f"line {number}: {words[0]} is listed twice")
        try:
            rules[words[0]] = _rule(words[1:])
        except ValueError as error:
            raise TimetableError(f"line {number}: {error}") from None
    return rules


def _rule(words):
    match words:
        case ["daily", at]:
            return Daily(time.fromisoformat(at))
        case ["weekly", day, at] if day in WEEKDAYS:
            return Weekly(WEEKDAYS.index(day), time.fromisoformat(at))
        case ["every", span] if parts := SPAN.fullmatch(span):
            return Every(int(parts[1]) * UNITS[parts[2]])
    raise ValueError("expected daily HH:MM, weekly DAY HH:MM or every SPAN")
