"""Which snapshots to keep. Forgetting one frees no room: that is left to `prune`."""

from dataclasses import dataclass, fields

from . import locks, snapshots
from .errors import BadJob

PERIODS = {
    "daily": lambda time: time.date(),
    "weekly": lambda time: time.isocalendar()[:2],
    "monthly": lambda time: (time.year, time.month),
    "yearly": lambda time: time.year,
}


@dataclass(frozen=True)
class Policy:
    last: int = 1
    daily: int = 0
    weekly: int = 0
    monthly: int = 0
    yearly: int = 0

    def __post_init__(self):
        for each in fields(self):
            value = getattr(self, each.name)
            if not isinstance(value, int) or value < 0:
                raise BadJob(f"keep.{each.name} must be a whole number")
        if self.last < 1:
            raise BadJob("keep.last must be at least 1")


def reasons(series, policy):
    """Why each is kept, by id. Periods without a snapshot do not count."""
    newest_first = series[::-1]
    found = {each.id: ["tagged"] if each.tags else [] for each in series}
    for snapshot in newest_first[: policy.last]:
        found[snapshot.id].append("last")
    for name, period_of in PERIODS.items():
        periods = set()
        for snapshot in newest_first:
            period = period_of(snapshot.time)
            if period not in periods and len(periods) < getattr(policy, name):
                periods.add(period)
                found[snapshot.id].append(name)
    return {each: why for each, why in found.items() if why}


def forget(repo, policy, dry_run=False):
    gone = []
    with locks.hold(repo, "forget", exclusive=not dry_run) as lock:
        for series in snapshots.series(repo).values():
            kept = reasons(series, policy)
            gone += [each for each in series if each.id not in kept]
        for snapshot in [] if dry_run else gone:
            lock.touch()
            snapshots.remove(repo, snapshot.id)
    return gone
