"""The boxes on the wall, each holding one door's list of badges."""

from collections import defaultdict


class Unreachable(Exception):
    """The controller did not answer, and nothing was changed."""


class Controllers:
    def __init__(self):
        self._allowed = defaultdict(set)
        self.hours = {}
        self.offline = set()

    def allow(self, door, badge):
        self._reach(door)
        self._allowed[door].add(badge)

    def deny(self, door, badge):
        self._reach(door)
        self._allowed[door].discard(badge)

    def set_hours(self, door, hours):
        self._reach(door)
        self.hours[door] = hours

    def opens(self, door, badge):
        return badge in self._allowed[door]

    def headcount(self, door):
        self._reach(door)
        return len(self._allowed[door])

    def _reach(self, door):
        if door in self.offline:
            raise Unreachable(door)
