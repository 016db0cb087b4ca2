"""The history of each lot, kept at the office."""

from __future__ import annotations

import sqlite3
from datetime import date


class Archive:
    """Use in a `with` block: everything added is saved together, or not at all."""

    def __init__(self, path: str) -> None:
        self._db = sqlite3.connect(path)
        self._db.execute("CREATE TABLE IF NOT EXISTS events (lot, kind, day, detail)")

    def __enter__(self) -> Archive:
        return self

    def __exit__(self, error_type: type | None, *_: object) -> None:
        if error_type is None:
            self._db.commit()
        self._db.close()

    def add(self, lot: str, kind: str, day: date, detail: str) -> None:
        row = (lot, kind, day.isoformat(), detail)
        self._db.execute("INSERT INTO events VALUES (?, ?, ?, ?)", row)

    def history(self, lot: str) -> list[tuple[str, str, str]]:
        query = "SELECT day, kind, detail FROM events WHERE lot = ? ORDER BY day"
        return self._db.execute(query, (lot,)).fetchall()
