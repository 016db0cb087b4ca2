"""Receives reports and keeps the readings."""

import logging
from collections import defaultdict

from .calibration import calibrated
from .readings import BadReport, decode

log = logging.getLogger(__name__)


class Collector:
    def __init__(self):
        self._readings = defaultdict(dict)
        self.rejected = 0

    def receive(self, payload):
        """Returns the stored reading, or None if the report was rejected."""
        try:
            reading = calibrated(decode(payload))
        except BadReport as error:
            self.rejected += 1
            log.warning("rejected: %s", error)
            return None
        # A station that hears no acknowledgement sends the same report again.
        self._readings[reading.station][reading.taken_at] = reading
        return reading

    def readings(self, station, day):
        by_time = self._readings.get(station, {})
        return [by_time[time] for time in sorted(by_time) if time.date() == day]
