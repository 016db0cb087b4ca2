"""The record of each finished backup."""

import uuid
from dataclasses import asdict, dataclass, replace
from datetime import datetime

from . import encoding
from .errors import CairnError, Missing

FORMAT = 2


@dataclass(frozen=True)
class Snapshot:
    id: str
    host: str
    source: str
    time: datetime
    root: str
    summary: str
    excludes: tuple = ()
    tags: tuple = ()


def new_id():
    return uuid.uuid4().hex[:10]


def save(repo, snapshot):
    record = asdict(snapshot) | {"format": FORMAT, "time": snapshot.time.isoformat()}
    del record["id"]
    repo.store.write(f"snapshots/{snapshot.id}", encoding.dump(record))


def load(repo, snapshot_id):
    record = encoding.load(repo.store.read(f"snapshots/{snapshot_id}"), f"snapshot {snapshot_id}")
    version = record.pop("format", 1)
    if version > FORMAT:
        raise CairnError(f"snapshot {snapshot_id} was made by a newer Cairn")
    if version == 1:
        record["source"] = record.pop("path")
    record["time"] = datetime.fromisoformat(record["time"])
    for key in ("excludes", "tags"):
        record[key] = tuple(record.get(key, ()))
    return Snapshot(id=snapshot_id, **record)


def every(repo):
    """The oldest first."""
    found = [load(repo, each) for each in repo.store.list("snapshots")]
    return sorted(found, key=lambda snapshot: (snapshot.time, snapshot.id))


def series(repo):
    """The snapshots of each folder of each machine."""
    grouped = {}
    for snapshot in every(repo):
        grouped.setdefault((snapshot.host, snapshot.source), []).append(snapshot)
    return grouped


def resolve(repo, word):
    """An id or the start of one, a tag, or `latest` for this machine's newest."""
    known = every(repo)
    if word == "latest":
        found = [each for each in known if each.host == repo.host][-1:]
    else:
        found = [each for each in known if each.id.startswith(word) or word in each.tags]
    if not found:
        raise Missing(f"there is no snapshot {word}")
    if len(found) > 1:
        raise CairnError(f"{word} could be any of {len(found)} snapshots")
    return found[0]


def tag(repo, snapshot_id, word):
    snapshot = load(repo, snapshot_id)
    save(repo, replace(snapshot, tags=tuple(sorted({*snapshot.tags, word}))))


def untag(repo, snapshot_id, word):
    snapshot = load(repo, snapshot_id)
    save(repo, replace(snapshot, tags=tuple(each for each in snapshot.tags if each != word)))


def remove(repo, snapshot_id):
    repo.store.delete(f"snapshots/{snapshot_id}")
