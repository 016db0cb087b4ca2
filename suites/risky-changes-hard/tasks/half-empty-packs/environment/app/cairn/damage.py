"""What the last check found, kept for the morning's mail."""

from datetime import datetime

from . import encoding

NAME = "damage"


def save(repo, blobs, broken):
    record = {"time": repo.clock().isoformat(), "blobs": sorted(blobs), "snapshots": broken}
    repo.store.write(NAME, encoding.dump(record))


def _record(repo):
    if not repo.store.exists(NAME):
        return {"time": None, "blobs": [], "snapshots": []}
    return encoding.load(repo.store.read(NAME), "the record of damage")


def checked_at(repo):
    time = _record(repo)["time"]
    return time and datetime.fromisoformat(time)


def blobs(repo):
    """As (pack, blob)."""
    return {(pack, blob) for pack, blob in _record(repo)["blobs"]}


def broken_snapshots(repo):
    return _record(repo)["snapshots"]
