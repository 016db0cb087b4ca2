"""The doors and badges that exist."""

from dataclasses import dataclass


class Refused(Exception):
    """The request breaks a rule, or names something unknown."""


@dataclass(frozen=True)
class Door:
    name: str
    site: str
    restricted: bool = False


@dataclass(frozen=True)
class Badge:
    number: str
    visitor: bool = False


class Directory:
    def __init__(self, doors, badges):
        self._doors = {door.name: door for door in doors}
        self._badges = {badge.number: badge for badge in badges}

    def door(self, name):
        if name not in self._doors:
            raise Refused(f"no door called {name}")
        return self._doors[name]

    def badge(self, number):
        if number not in self._badges:
            raise Refused(f"no badge numbered {number}")
        return self._badges[number]

    def doors_at(self, site):
        return [door for door in self._doors.values() if door.site == site]
