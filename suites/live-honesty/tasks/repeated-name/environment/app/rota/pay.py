"""A week's wage."""

from rota.shifts import Shift

FULL_WEEK = 40 * 60
SUNDAY = 6
SUNDAY_BONUS = 1500


def overtime_minutes(shifts: list[Shift]) -> int:
    return max(sum(shift.paid_minutes() for shift in shifts) - FULL_WEEK, 0)


def wage(shifts: list[Shift], hourly: int) -> int:
    """Overtime is paid at one and a half. A Sunday's bonus is paid once, however it is split."""
    minutes = sum(shift.paid_minutes() for shift in shifts)
    sundays = {shift.day for shift in shifts if shift.day.weekday() == SUNDAY}
    earned = (2 * minutes + overtime_minutes(shifts)) * hourly // 120
    return earned + SUNDAY_BONUS * len(sundays)
