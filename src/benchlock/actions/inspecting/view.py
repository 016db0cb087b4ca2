"""Bringing every experiment's site up to date."""

from pathlib import Path

from benchlock.dashboard import SITE_FOLDER, write_home, write_site
from benchlock.errors import BenchlockError
from benchlock.pipeline.rebuild import derived, deriving
from benchlock.plan.store import RESULTS_FILE, Store
from benchlock.project import Project
from benchlock.results.model import Results


def write_dashboard(project: Project) -> Path:
    """The page to open: the list of experiments or, where there is only one, its own."""
    sites = dict(_site(Store(project, name)) for name in project.recorded_experiments())
    if not sites:
        raise BenchlockError("nothing is recorded under data/ yet: `benchlock run` comes first")
    return write_home(sites, project.state / "dashboard") if len(sites) > 1 else next(iter(sites))


def _site(store: Store) -> tuple[Path, Results]:
    while True:
        roster, results = derived(store)
        with deriving(store):
            # A run may have ended between the two locks, and left other tables.
            if Results.read(store.derived / RESULTS_FILE).record == results.record:
                return write_site(roster, results, store.derived / SITE_FOLDER), results
