"""Branches, and the days on which they are open."""

from dataclasses import dataclass
from datetime import timedelta

from .errors import Invalid, NotFound

WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
DAY = timedelta(days=1)


@dataclass(frozen=True)
class Branch:
    code: str
    name: str
    weekdays: str


def add(lib, code, name, weekdays=WEEKDAYS[:6]):
    if not weekdays or set(weekdays) - set(WEEKDAYS):
        raise Invalid(f"opening days must be among {', '.join(WEEKDAYS)}")
    lib.insert("branches", code=code, name=name, weekdays=",".join(weekdays))
    return get(lib, code)


def get(lib, code):
    branch = lib.one(Branch, "SELECT * FROM branches WHERE code = ?", code)
    if branch is None:
        raise NotFound(f"there is no branch {code}")
    return branch


def every(lib):
    return lib.all(Branch, "SELECT * FROM branches ORDER BY code")


def close_on(lib, code, day, reason):
    get(lib, code)
    lib.run("INSERT OR REPLACE INTO closures VALUES (?, ?, ?)", code, day, reason)


def is_open(lib, code, day):
    if WEEKDAYS[day.weekday()] not in get(lib, code).weekdays.split(","):
        return False
    return not lib.value("SELECT 1 FROM closures WHERE branch = ? AND closed_on = ?", code, day)


def next_open(lib, code, day):
    """The day itself, if the branch is open then."""
    while not is_open(lib, code, day):
        day += DAY
    return day


def after_open_days(lib, code, day, count):
    for _ in range(count):
        day = next_open(lib, code, day + DAY)
    return day
