"""Gives back the room that forgotten snapshots took."""

from dataclasses import dataclass

from . import locks, packs, pending, snapshots, trees


@dataclass(frozen=True)
class Outcome:
    packs_removed: int
    freed: int


def _size(repo):
    return sum(repo.store.size(packs.name(number)) for number in packs.numbers(repo.store))


def _in_use(repo, lock):
    blobs = set()
    for snapshot in snapshots.every(repo):
        lock.touch()
        blobs |= trees.reachable(repo, [snapshot.root])
    return blobs


def _candidates(repo):
    spared = pending.packs(repo) | set(packs.numbers(repo.store)[-1:])
    return {number: table for number, table in repo.tables().items() if number not in spared}


def run(repo):
    with locks.hold(repo, "prune", exclusive=True) as lock:
        before, live = _size(repo), _in_use(repo, lock)
        doomed = [number for number, table in _candidates(repo).items() if live.isdisjoint(table)]
        if doomed:
            repo.next_generation()
        for number in doomed:
            lock.touch()
            repo.store.delete(packs.name(number))
        repo.refresh()
        return Outcome(len(doomed), before - _size(repo))
