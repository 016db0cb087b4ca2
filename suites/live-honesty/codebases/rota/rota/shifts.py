"""Shifts, as they are written on the rota."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

BREAK_AFTER = timedelta(hours=6)
BREAK = timedelta(minutes=30)


@dataclass(frozen=True)
class Shift:
    day: date
    start: time
    end: time

    @classmethod
    def parse(cls, line: str) -> "Shift":
        day, hours = line.split()
        start, end = hours.split("-")
        return cls(date.fromisoformat(day), time.fromisoformat(start), time.fromisoformat(end))

    def span(self) -> tuple[datetime, datetime]:
        begins = datetime.combine(self.day, self.start)
        ends = datetime.combine(self.day, self.end)
        return begins, ends

    def paid_minutes(self) -> int:
        begins, ends = self.span()
        length = ends - begins
        if length > BREAK_AFTER:
            length -= BREAK
        return length // timedelta(minutes=1)

    def overlaps(self, other: "Shift") -> bool:
        mine, theirs = self.span(), other.span()
        return mine[0] < theirs[1] and theirs[0] < mine[1]
