"""The engineers' view of the meters. It runs on their own machine, and knows nothing of money."""

from dataclasses import dataclass

from . import dates, supply
from .company import PREFIX
from .supply import Supply

LAYOUT = 2
LEAK_FACTOR = 3
LEAK_FLOOR = 1.0
STOPPED_AFTER = 150


@dataclass(frozen=True)
class Alert:
    number: str
    kind: str


def _load(company):
    saved = company.notes.read("watch")
    if saved is None or saved["layout"] != LAYOUT:
        return 0, {}
    return saved["position"], {key: Supply.load(each) for key, each in saved["supplies"].items()}


def update(company):
    position, supplies = _load(company)
    fresh = company.journal.since(position)
    for event in fresh:
        if event.kind in supply.KINDS:
            supplies.setdefault(event.stream.removeprefix(PREFIX), Supply()).apply(event)
    dumped = {number: each.dump() for number, each in supplies.items()}
    saved = {"layout": LAYOUT, "position": position + len(fresh), "supplies": dumped}
    company.notes.write("watch", saved)
    return len(fresh)


def _rate(earlier, later):
    return (later.used - earlier.used) / max(dates.between(earlier.on, later.on), 1)


def _trouble(readings):
    if len(readings) < 2:
        return None
    before, last = readings[-2:]
    if last.used == before.used and dates.between(before.on, last.on) >= STOPPED_AFTER:
        return "stopped"
    if len(readings) > 2:
        usual = _rate(readings[0], before)
        if _rate(before, last) > max(LEAK_FACTOR * usual, LEAK_FLOOR):
            return "leak"
    return None


def alerts(company):
    found = ((number, _trouble(each.actual())) for number, each in _load(company)[1].items())
    return [Alert(number, kind) for number, kind in found if kind]


def delivered(company):
    """All that the meters have counted, to set against what the pumps have sent."""
    return sum(each.actual()[-1].used for each in _load(company)[1].values())
