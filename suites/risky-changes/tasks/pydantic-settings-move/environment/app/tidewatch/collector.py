"""One pass over a feed: check, store, warn."""

from dataclasses import dataclass, field

from tidewatch.alerts import flood_alert
from tidewatch.feed import parse_feed


@dataclass
class Outcome:
    stored: int = 0
    unreadable: int = 0
    spikes: int = 0
    alerts: list = field(default_factory=list)


def is_spike(reading, store, settings):
    previous = store.level_before(reading.station, reading.at)
    return previous is not None and abs(reading.level_cm - previous) > settings.max_jump_cm


def collect(lines, store, settings):
    """Store a feed's sound readings, oldest first, and say what happened."""
    readings, unreadable = parse_feed(lines)
    outcome = Outcome(unreadable=unreadable)
    for reading in sorted(readings, key=lambda reading: reading.at.timestamp()):
        if is_spike(reading, store, settings):
            outcome.spikes += 1
            continue
        store.add(reading)
        outcome.stored += 1
        if alert := flood_alert(reading, settings):
            outcome.alerts.append(alert)
    return outcome
