"""Opening the ledger that a job should use, in step with the experiment's files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchlock.ledger.archive import Archive
from benchlock.ledger.ledger import Ledger
from benchlock.pipeline.console import note
from benchlock.plan.store import Store
from benchlock.project import Project


def local_ledger(project: Project) -> Path:
    return project.state / "ledger.sqlite"


@contextmanager
def reconciled(store: Store, shared: str | None = None) -> Iterator[Archive]:
    """For work that adds to the record. `shared` is the experiment's `execution.ledger`."""
    path = local_ledger(store.project)
    if not shared and not path.exists() and (path.parent / "locks").exists():
        note("The ledger was deleted, and its allowances with it. The runs under data/ are safe.")
    with Ledger(shared or path) as ledger:
        archive = Archive(ledger, store)
        archive.reconcile()
        yield archive


def catch_up(store: Store) -> None:
    """For work that only reads: it creates no ledger, and opens no connection."""
    if local_ledger(store.project).exists():
        with reconciled(store):
            pass
