"""Stops and rounds."""

from dataclasses import dataclass, field


class RoundError(Exception):
    """Something the office asked for cannot be done."""


@dataclass(frozen=True)
class Stop:
    name: str
    place: tuple
    boxes: int = 1


@dataclass
class Round:
    van: str
    capacity: int = 40
    stops: list = field(default_factory=list)
    leaves_at: int | None = None  # Minutes after midnight, once dispatched.

    @property
    def dispatched(self):
        return self.leaves_at is not None

    @property
    def room(self):
        return self.capacity - sum(stop.boxes for stop in self.stops)

    def book(self, stop):
        if self.dispatched:
            raise RoundError(f"{self.van} has been dispatched")
        if stop.boxes > self.room:
            raise RoundError(f"{self.van} has room for {self.room} more boxes")
        self.stops.append(stop)
