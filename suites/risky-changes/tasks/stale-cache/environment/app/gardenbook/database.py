"""The plant records, in SQLite."""

import sqlite3
from typing import NamedTuple

SCHEMA = """
CREATE TABLE IF NOT EXISTS plants (
    number INTEGER PRIMARY KEY,
    species TEXT NOT NULL,
    bed TEXT NOT NULL,
    alive INTEGER NOT NULL DEFAULT 1
)
"""


class Plant(NamedTuple):
    number: int
    species: str
    bed: str
    alive: int


class Database:
    def __init__(self, path=":memory:"):
        self._db = sqlite3.connect(path, isolation_level=None)
        self._db.execute(SCHEMA)
        self.reads = 0

    def insert(self, species, bed):
        sql = "INSERT INTO plants (species, bed) VALUES (?, ?)"
        return self._db.execute(sql, (species, bed)).lastrowid

    def set_bed(self, number, bed):
        self._db.execute("UPDATE plants SET bed = ? WHERE number = ?", (bed, number))

    def set_dead(self, number):
        self._db.execute("UPDATE plants SET alive = 0 WHERE number = ?", (number,))

    def plant(self, number):
        rows = self._read("SELECT * FROM plants WHERE number = ?", number)
        if not rows:
            raise KeyError(f"no plant numbered {number}")
        return Plant(*rows[0])

    def living_in(self, bed):
        rows = self._read("SELECT * FROM plants WHERE bed = ? AND alive ORDER BY number", bed)
        return tuple(Plant(*row) for row in rows)

    def living_per_bed(self):
        return tuple(self._read("SELECT bed, COUNT(*) FROM plants WHERE alive GROUP BY bed"))

    def _read(self, sql, *parameters):
        self.reads += 1
        return self._db.execute(sql, parameters).fetchall()
