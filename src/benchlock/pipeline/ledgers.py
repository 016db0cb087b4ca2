"""Opening the ledger that a job should use, in step with the experiment's files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchlock.errors import DamagedError
from benchlock.ledger.archive import Archive
from benchlock.ledger.ledger import Ledger
from benchlock.pipeline.console import note
from benchlock.plan.store import RESULTS_FILE, Store
from benchlock.project import Project
from benchlock.results.model import Results
from benchlock.tables.files import shown, sweep


def local_ledger(project: Project) -> Path:
    return project.state / "ledger.sqlite"


@contextmanager
def reconciled(store: Store, shared: str | None = None) -> Iterator[Archive]:
    """For work that adds to the record. `shared` is the experiment's `execution.ledger`."""
    path = local_ledger(store.project)
    if not shared and not path.exists() and (path.parent / "locks").exists():
        note("The ledger was deleted, and its allowances with it. The runs under data/ are safe.")
    sweep(store.folder)
    with Ledger(shared or path) as ledger:
        archive = Archive(ledger, store)
        archive.reconcile()
        require_whole(store)
        yield archive


def catch_up(store: Store) -> None:
    """For work that only reads: it creates no ledger, and opens no connection."""
    if local_ledger(store.project).exists():
        with reconciled(store):
            return
    require_whole(store)


def require_whole(store: Store) -> None:
    """A run that was reported and is gone must be brought back, and never bought again."""
    pointers = (*store.folder.glob("*.dvc"), *store.folder.glob("runs/**/*.dvc"))
    if unpulled := [path for path in pointers if not path.with_suffix("").exists()]:
        raise DamagedError(
            f"{shown(unpulled[0].with_suffix(''))} is in a DVC remote: run `dvc pull`"
        )
    try:
        reported = Results.read(store.folder / RESULTS_FILE)
    except DamagedError:
        return  # It is only derived, and the report stage writes it anew.
    for name in (name for run in reported.runs for name in run.segments):
        if not (path := store.path_of(name)).exists():
            raise DamagedError(
                f"{shown(path)} is missing, though {RESULTS_FILE} counts it: "
                "restore it with `git checkout` or `dvc pull`"
            )
