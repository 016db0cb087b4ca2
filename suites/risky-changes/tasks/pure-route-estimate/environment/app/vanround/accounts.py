"""The day's costs, for the bookkeeper."""

import csv
import io
from dataclasses import dataclass

COLUMNS = ("van", "stops", "boxes", "km", "cost", "cost per box")


@dataclass(frozen=True)
class Line:
    van: str
    stops: int
    boxes: int
    km: int
    cents: int


class DayAccounts:
    """Costs are booked as planned at dispatch. Later changes do not alter them."""

    def __init__(self):
        self._lines = []

    def record(self, round_, planned):
        boxes = sum(stop.boxes for stop in round_.stops)
        self._lines.append(Line(round_.van, len(round_.stops), boxes, planned.km, planned.cents))

    @property
    def cents(self):
        return sum(line.cents for line in self._lines)

    def as_csv(self):
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(COLUMNS)
        for line in self._lines:
            costs = (f"{cents / 100:.2f}" for cents in (line.cents, line.cents / line.boxes))
            writer.writerow([line.van, line.stops, line.boxes, line.km, *costs])
        return text.getvalue()
