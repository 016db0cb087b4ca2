"""The water that has gone into one property, through however many meters."""

from dataclasses import asdict, dataclass, field

KINDS = ("meter_fitted", "read", "reading_corrected", "meter_removed")


@dataclass
class Reading:
    on: str
    value: int
    used: int
    source: str


@dataclass
class Supply:
    serial: str | None = None
    dials: int = 0
    showing: int = 0
    used: int = 0
    readings: list = field(default_factory=list)

    def apply(self, event):
        data = event.data
        if event.kind == "meter_fitted":
            self.serial, self.dials, self.showing = data["serial"], data["dials"], data["value"]
            self._move_to(data["value"], event.on, "fitter")
        elif event.kind == "read":
            self._move_to(data["value"], event.on, data["source"])
        elif event.kind == "reading_corrected":
            wrong = self.readings.pop()
            self._move_to(data["value"], wrong.on, wrong.source)
        elif event.kind == "meter_removed":
            self._move_to(data["value"], event.on, "fitter")
            self.serial = None

    def _move_to(self, value, on, source):
        self.used += value - self.showing
        self.showing = value
        self.readings.append(Reading(on, value, self.used, source))

    def actual(self):
        return [reading for reading in self.readings if reading.source != "estimate"]

    def dump(self):
        return asdict(self)

    @classmethod
    def load(cls, state):
        return cls(**state | {"readings": [Reading(**each) for each in state["readings"]]})
