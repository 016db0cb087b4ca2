"""Sightings in SQLite. Times are ISO text, to the minute."""

import sqlite3
from typing import NamedTuple

SCHEMA = """
CREATE TABLE IF NOT EXISTS sightings (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    seen_at TEXT NOT NULL,
    place TEXT NOT NULL,
    species TEXT NOT NULL,
    count INTEGER NOT NULL
);
CREATE INDEX IF NOT EXISTS by_time ON sightings (seen_at);
"""


class Sighting(NamedTuple):
    id: int
    seen_at: str
    place: str
    species: str
    count: int


class Store:
    def __init__(self, path=":memory:"):
        self._db = sqlite3.connect(path)
        self._db.executescript(SCHEMA)

    def add_all(self, seen_at, place, counts):
        """Save (species, count) pairs, all or none, and return their ids."""
        sql = "INSERT INTO sightings (seen_at, place, species, count) VALUES (?, ?, ?, ?)"
        with self._db:
            return [self._db.execute(sql, (seen_at, place, *pair)).lastrowid for pair in counts]

    def remove(self, sighting_id):
        with self._db:
            self._db.execute("DELETE FROM sightings WHERE id = ?", (sighting_id,))

    def select(self, clauses, parameters):
        rows = self._db.execute(f"SELECT * FROM sightings {clauses}", parameters)
        return [Sighting(*row) for row in rows]
