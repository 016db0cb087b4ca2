"""Keeps accepted readings in SQLite."""

import sqlite3

SCHEMA = """
CREATE TABLE IF NOT EXISTS readings (
    station TEXT NOT NULL,
    at REAL NOT NULL,
    level_cm INTEGER NOT NULL,
    water_c REAL,
    PRIMARY KEY (station, at)
)
"""


class Store:
    def __init__(self, path):
        self._db = sqlite3.connect(path)
        self._db.execute(SCHEMA)

    def add(self, reading):
        """Save a reading. Gauges resend after an outage, so a repeat replaces."""
        with self._db:
            self._db.execute(
                "INSERT OR REPLACE INTO readings VALUES (?, ?, ?, ?)",
                (reading.station, reading.at.timestamp(), reading.level_cm, reading.water_c),
            )

    def level_before(self, station, moment):
        """The station's last level before a moment, or None."""
        row = self._db.execute(
            "SELECT level_cm FROM readings WHERE station = ? AND at < ? ORDER BY at DESC",
            (station, moment.timestamp()),
        ).fetchone()
        return row[0] if row else None

    def high_water(self):
        """The highest level that each station has seen."""
        rows = self._db.execute(
            "SELECT station, MAX(level_cm) FROM readings GROUP BY station ORDER BY station"
        )
        return dict(rows)

    def close(self):
        self._db.close()
