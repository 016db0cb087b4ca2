"""What is on the shelves, and what has been promised."""

import sqlite3

_SCHEMA = """
create table if not exists moves (part text not null, change integer not null);
create table if not exists holds (job text not null, part text not null, count integer not null);
"""


class ShortError(Exception):
    pass


class Stock:
    def __init__(self, path: str = ":memory:") -> None:
        self.db = sqlite3.connect(path, isolation_level=None)
        self.db.executescript(_SCHEMA)

    def receive(self, part: str, count: int) -> None:
        if count <= 0:
            raise ValueError("a delivery has at least one part")
        self.db.execute("insert into moves values (?, ?)", (part, count))

    def on_shelf(self, part: str) -> int:
        return self._sum("select sum(change) from moves where part = ?", part)

    def free(self, part: str) -> int:
        return self.on_shelf(part) - self._sum("select sum(count) from holds where part = ?", part)

    def hold(self, job: str, part: str, count: int) -> None:
        if count > self.on_shelf(part):
            raise ShortError(part)
        self.db.execute("insert into holds values (?, ?, ?)", (job, part, count))

    def finish(self, job: str) -> None:
        self.db.execute("insert into moves select part, -count from holds where job = ?", (job,))
        self.cancel(job)

    def cancel(self, job: str) -> None:
        self.db.execute("delete from holds where job = ?", (job,))

    def _sum(self, query: str, part: str) -> int:
        return self.db.execute(query, (part,)).fetchone()[0] or 0
