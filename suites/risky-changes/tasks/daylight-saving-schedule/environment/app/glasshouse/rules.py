"""When jobs fall due. Every moment that goes in or comes out is in UTC."""

from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta

from .zone import SITE


class Rule:
    period: timedelta

    def first_after(self, moment):
        """The first turn for a controller that starts at this moment."""
        raise NotImplementedError

    def following(self, turn):
        """The turn after this one."""
        return turn + self.period


@dataclass(frozen=True)
class Every(Rule):
    period: timedelta

    def first_after(self, moment):
        return moment + self.period


@dataclass(frozen=True)
class Daily(Rule):
    at: time
    period = timedelta(days=1)

    def first_after(self, moment):
        return _first_turn(moment, moment.astimezone(SITE).date(), self.at, self.period)


@dataclass(frozen=True)
class Weekly(Rule):
    weekday: int  # Monday is 0.
    at: time
    period = timedelta(days=7)

    def first_after(self, moment):
        today = moment.astimezone(SITE).date()
        day = today + timedelta(days=(self.weekday - today.weekday()) % 7)
        return _first_turn(moment, day, self.at, self.period)


def _first_turn(after, day, at, step):
    while (turn := datetime.combine(day, at, SITE).astimezone(UTC)) <= after:
        day += step
    return turn
