"""Keeps a second copy of the repository at the other site.

The line is slow and paid for by the gigabyte, and the first run after a busy day takes hours.
A run can be cut off at any point: snapshots arrive after their data, and leave before it.
"""

from dataclasses import dataclass

from . import locks, packs
from .errors import CairnError


@dataclass
class Outcome:
    sent: int = 0
    packs_sent: int = 0
    packs_removed: int = 0


def _must_be_ours(repo, remote):
    config = repo.store.read("config")
    if not remote.write("config", config, replace=False) and remote.read("config") != config:
        raise CairnError(f"{remote.root} is the mirror of another repository")


def _send_packs(repo, remote, outcome):
    newest = max(packs.numbers(remote), default=0)
    for number in packs.numbers(repo.store):
        if number > newest:
            data = repo.store.read(packs.name(number))
            remote.write(packs.name(number), data)
            outcome.sent += len(data)
            outcome.packs_sent += 1


def _send_snapshots(records, remote):
    for name, record in records.items():
        if not remote.exists(f"snapshots/{name}") or remote.read(f"snapshots/{name}") != record:
            remote.write(f"snapshots/{name}", record)
    for name in remote.list("snapshots"):
        if name not in records:
            remote.delete(f"snapshots/{name}")


def _remove_packs(repo, remote, outcome):
    if repo.store.exists("generation"):
        remote.write("generation", repo.store.read("generation"))
    for number in sorted(set(packs.numbers(remote)) - set(packs.numbers(repo.store))):
        remote.delete(packs.name(number))
        outcome.packs_removed += 1


def run(repo, remote):
    outcome = Outcome()
    with locks.hold(repo, "mirror"):
        _must_be_ours(repo, remote)
        names = repo.store.list("snapshots")
        records = {name: repo.store.read(f"snapshots/{name}") for name in names}
        _send_packs(repo, remote, outcome)
        _send_snapshots(records, remote)
        _remove_packs(repo, remote, outcome)
    return outcome
