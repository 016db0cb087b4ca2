"""Counting days and years."""

from datetime import date, timedelta

SUNDAY = 6


def open_days_since(day, until=None):
    """How many days the shop has opened after `day`."""
    until = until or date.today()
    following = (day + timedelta(days=step) for step in range(1, (until - day).days + 1))
    return sum(1 for later in following if later.weekday() != SUNDAY)


def whole_years(since, until=None):
    until = until or date.today()
    before_anniversary = (until.month, until.day) < (since.month, since.day)
    return until.year - since.year - before_anniversary


def days_inclusive(first, last):
    return max(0, (last - first).days + 1)
