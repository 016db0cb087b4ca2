"""Reads everything back, to find rot while something can still be done about it."""

from dataclasses import dataclass

from . import damage, locks, packs, snapshots, trees
from .errors import Damaged, Missing


@dataclass(frozen=True)
class Report:
    damaged: list
    unreadable_packs: list
    broken: list
    """The ids of the snapshots that cannot be restored in full."""


def _is_sound(repo, blob, location):
    try:
        packs.read(repo.store, blob, location)
    except (Damaged, Missing):
        return False
    return True


def _is_whole(repo, snapshot, sound):
    try:
        return trees.reachable(repo, [snapshot.root]) <= sound
    except (Damaged, Missing):
        return False


def run(repo):
    with locks.hold(repo, "check") as lock:
        known = snapshots.every(repo)
        sound, damaged = set(), []
        for blob, location in repo.index.items():
            lock.touch()
            if _is_sound(repo, blob, location):
                sound.add(blob)
            else:
                damaged.append((location.pack, blob))
        broken = []
        for snapshot in known:
            lock.touch()
            if not _is_whole(repo, snapshot, sound):
                broken.append(snapshot.id)
        damage.save(repo, damaged, broken)
        unreadable = sorted(set(packs.numbers(repo.store)) - set(repo.tables()))
    return Report(damaged, unreadable, broken)
