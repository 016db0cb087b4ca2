"""One process's handle on the database and the clock."""

import sqlite3
from contextlib import contextmanager
from dataclasses import fields
from datetime import date, datetime

from . import schema


def _stored(value):
    if isinstance(value, datetime):
        return value.isoformat(timespec="seconds")
    if isinstance(value, date):
        return value.isoformat()
    return value


def _loaded(name, value):
    """Columns are typed by their names: `_at` is a moment, `_on` and `_until` are days."""
    if value is None:
        return None
    if name.endswith("_at"):
        return datetime.fromisoformat(value)
    if name.endswith(("_on", "_until")):
        return date.fromisoformat(value)
    return value


class Library:
    def __init__(self, path, clock=datetime.now):
        self.clock = clock
        self.db = sqlite3.connect(path, isolation_level=None, timeout=30)
        self.db.row_factory = sqlite3.Row
        self.db.execute("PRAGMA foreign_keys = ON")
        self._depth = 0
        schema.upgrade(self.db)

    def close(self):
        self.db.close()

    def now(self):
        return self.clock().replace(microsecond=0)

    def today(self):
        return self.clock().date()

    def run(self, sql, *values):
        return self.db.execute(sql, [_stored(value) for value in values])

    def value(self, sql, *values):
        row = self.run(sql, *values).fetchone()
        return None if row is None else row[0]

    def all(self, kind, sql, *values):
        names = [field.name for field in fields(kind)]
        rows = self.run(sql, *values).fetchall()
        return [kind(*(_loaded(name, row[name]) for name in names)) for row in rows]

    def one(self, kind, sql, *values):
        found = self.all(kind, sql, *values)
        return found[0] if found else None

    def insert(self, table, **values):
        marks = ", ".join("?" * len(values))
        sql = f"INSERT INTO {table} ({', '.join(values)}) VALUES ({marks})"
        return self.run(sql, *values.values()).lastrowid

    def update(self, table, row_id, **values):
        changes = ", ".join(f"{name} = ?" for name in values)
        self.run(f"UPDATE {table} SET {changes} WHERE id = ?", *values.values(), row_id)

    def mark(self, name):
        """How far a background process has got, or None before its first run."""
        return self.value("SELECT value FROM marks WHERE name = ?", name)

    def set_mark(self, name, value):
        self.run("INSERT OR REPLACE INTO marks (name, value) VALUES (?, ?)", name, value)

    @contextmanager
    def transaction(self):
        """All or nothing. An inner block that fails undoes only its own work."""
        outermost, name = self._depth == 0, f"level_{self._depth}"
        self.db.execute("BEGIN IMMEDIATE" if outermost else f"SAVEPOINT {name}")
        self._depth += 1
        try:
            yield
        except BaseException:
            self.db.execute("ROLLBACK" if outermost else f"ROLLBACK TO {name}")
            if not outermost:
                self.db.execute(f"RELEASE {name}")
            raise
        else:
            self.db.execute("COMMIT" if outermost else f"RELEASE {name}")
        finally:
            self._depth -= 1
