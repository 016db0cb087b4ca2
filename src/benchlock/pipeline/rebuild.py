"""The last three stages together. They call nothing, so any command may run them."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from filelock import FileLock

from benchlock.errors import DamagedError
from benchlock.pipeline.ledgers import catch_up
from benchlock.pipeline.parse import parse
from benchlock.pipeline.report import report
from benchlock.pipeline.score import score
from benchlock.plan.roster import Roster
from benchlock.plan.store import RESULTS_FILE, Store
from benchlock.results.model import METHOD, Results
from benchlock.results.summary import summarize
from benchlock.tables.derived import FILES


def rebuild(store: Store) -> Results:
    """After the record has changed: rewrites the published results too."""
    with deriving(store):
        roster = Roster(store)
        parse(roster)
        score(roster)
        return report(roster)


def derived(store: Store) -> tuple[Roster, Results]:
    """For commands that only read: brings derived/ up to date, and writes nothing else."""
    catch_up(store)
    with deriving(store):
        roster = Roster(store)
        with suppress(DamagedError):
            results = Results.read(store.derived / RESULTS_FILE)
            is_current = (results.record, results.method) == (roster.recorded.hash, METHOD)
            if is_current and all(store.table(table).exists() for table in FILES):
                return roster, results
        parse(roster)
        score(roster)
        results = summarize(roster)
        results.write(store.derived / RESULTS_FILE)
        return roster, results


@contextmanager
def deriving(store: Store) -> Iterator[None]:
    """The derived tables must come from one moment, so one process writes them at a time."""
    store.derived.mkdir(parents=True, exist_ok=True)
    with FileLock(store.derived / ".deriving"):
        yield
