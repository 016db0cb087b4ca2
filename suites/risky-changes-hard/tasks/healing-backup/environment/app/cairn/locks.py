"""Any number of jobs can read and add at once. One that removes data must be alone.

A holder shows that it is alive by calling `touch` as its work goes on. This is not left to a
thread or a timer on purpose: a job that is stuck on a dead mount should look dead.
"""

import os
import uuid
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta

from . import encoding
from .errors import Busy, Missing

TOUCH_EVERY = timedelta(minutes=5)


@dataclass(frozen=True)
class Holder:
    id: str
    host: str
    pid: int
    purpose: str
    exclusive: bool
    since: datetime
    seen: datetime

    def __str__(self):
        return f"{self.purpose} on {self.host} (pid {self.pid}), last seen {self.seen:%F %R}"


def holders(repo):
    found = []
    for name in repo.store.list("locks"):
        try:
            record = encoding.load(repo.store.read(f"locks/{name}"), f"lock {name}")
        except Missing:
            continue  # released since the listing
        times = {key: datetime.fromisoformat(record[key]) for key in ("since", "seen")}
        found.append(Holder(id=name, **record | times))
    return found


def remove(repo, lock_id):
    repo.store.delete(f"locks/{lock_id}")


class Lock:
    def __init__(self, repo, purpose, exclusive):
        self.repo = repo
        self.id = uuid.uuid4().hex[:12]
        self.purpose = purpose
        self.exclusive = exclusive
        self.since = self.seen = repo.clock()

    def write(self):
        record = {
            "host": self.repo.host,
            "pid": os.getpid(),
            "purpose": self.purpose,
            "exclusive": self.exclusive,
            "since": self.since.isoformat(),
            "seen": self.seen.isoformat(),
        }
        self.repo.store.write(f"locks/{self.id}", encoding.dump(record))

    def touch(self):
        now = self.repo.clock()
        if now - self.seen >= TOUCH_EVERY:
            self.seen = now
            self.write()

    def rivals(self):
        others = [each for each in holders(self.repo) if each.id != self.id]
        return [each for each in others if self.exclusive or each.exclusive]


@contextmanager
def hold(repo, purpose, exclusive=False):
    """Writes first and looks second, so of two that race at least one sees the other."""
    lock = Lock(repo, purpose, exclusive)
    lock.write()
    try:
        if rivals := lock.rivals():
            raise Busy(f"the repository is in use: {rivals[0]}")
        repo.refresh()
        yield lock
    finally:
        remove(repo, lock.id)
