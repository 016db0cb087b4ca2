"""What has run, for the growers' water records."""

from collections import Counter
from datetime import timedelta

from .zone import SITE

KEEP_FOR = timedelta(days=90)


class Logbook:
    def __init__(self):
        self._runs = []

    def record(self, name, moment):
        self._runs = [run for run in self._runs if moment - run[1] <= KEEP_FOR]
        self._runs.append((name, moment))

    def runs_on(self, day):
        """How often each job ran on a day of the site's calendar."""
        return Counter(name for name, moment in self._runs if moment.astimezone(SITE).date() == day)

    def litres_on(self, day, litres_per_run):
        """Jobs that `litres_per_run` does not name use no water."""
        return sum(litres_per_run.get(name, 0) * runs for name, runs in self.runs_on(day).items())
