"""Days are kept as ISO text, which sorts as they do."""

from datetime import date, timedelta


def plus(day, days):
    return (date.fromisoformat(day) + timedelta(days=days)).isoformat()


def between(earlier, later):
    return (date.fromisoformat(later) - date.fromisoformat(earlier)).days


def month_of(day):
    return day[:7]


def next_month(month):
    return month_of(plus(f"{month}-28", 4))


def last_day(month):
    return plus(f"{next_month(month)}-01", -1)


def working_day(day):
    """The day itself, or the Monday after."""
    weekday = date.fromisoformat(day).weekday()
    return plus(day, 7 - weekday) if weekday >= 5 else day


def spelled(day):
    value = date.fromisoformat(day)
    return f"{value.day} {value:%B %Y}"
