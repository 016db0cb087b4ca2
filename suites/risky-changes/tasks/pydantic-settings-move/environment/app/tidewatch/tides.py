"""Finds high and low water in a station's readings, for the printed tide table."""

from dataclasses import dataclass
from datetime import datetime
from itertools import groupby


@dataclass(frozen=True)
class Turn:
    kind: str
    at: datetime
    level_cm: int


def turns(readings):
    """Each moment at which one station's water changed direction, oldest first."""
    ordered = sorted(readings, key=lambda reading: reading.at.timestamp())
    # At slack water a level repeats. Its first reading stands for the run.
    distinct = [next(run) for _, run in groupby(ordered, key=lambda reading: reading.level_cm)]
    found = []
    for before, here, after in zip(distinct, distinct[1:], distinct[2:]):
        if before.level_cm < here.level_cm > after.level_cm:
            found.append(Turn("high", here.at, here.level_cm))
        elif before.level_cm > here.level_cm < after.level_cm:
            found.append(Turn("low", here.at, here.level_cm))
    return found


def tide_table(readings, settings):
    """The table's lines. A star marks a tide that reached the flood level."""
    lines = [f"Tides at {settings.harbour}"]
    for station in sorted({reading.station for reading in readings}):
        lines.append(station)
        for turn in turns(reading for reading in readings if reading.station == station):
            star = " *" if turn.level_cm >= settings.flood_level_cm else ""
            lines.append(f"  {turn.at:%d %b %H:%M}  {turn.kind:<4} {turn.level_cm:>5} cm{star}")
    return lines
