"""The last three stages together. They call nothing, so any command may run them."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from filelock import FileLock

from benchlock.analysis.results import METHOD, Results
from benchlock.analysis.summary import summarize
from benchlock.errors import DamagedError
from benchlock.experiment.ledgers import look_at
from benchlock.pipeline.parse import parse
from benchlock.pipeline.report import report
from benchlock.pipeline.score import score
from benchlock.store.derived import FILES
from benchlock.store.files import keep_out_of_git, write_file
from benchlock.store.hashing import digest
from benchlock.store.snapshot import Snapshot
from benchlock.store.store import RESULTS_FILE, Store

_STAMP = ".stamp"


def rebuild(store: Store) -> Results:
    """After the record has changed: rewrites the published results too."""
    with deriving(store):
        snapshot = Snapshot(store)
        parse(snapshot)
        score(snapshot)
        results = report(snapshot)
        write_file(store.derived / _STAMP, _stamp(store))
        return results


def derived(store: Store) -> tuple[Snapshot, Results]:
    """For commands that only read: brings derived/ up to date, and writes nothing else."""
    look_at(store)
    with deriving(store):
        snapshot = Snapshot(store)
        with suppress(DamagedError, FileNotFoundError):
            results = Results.read(store.derived / RESULTS_FILE)
            is_untouched = (store.derived / _STAMP).read_text() == _stamp(store)
            if is_untouched and results.record == snapshot.recorded.hash:
                return snapshot, results
        parse(snapshot)
        score(snapshot)
        results = summarize(snapshot)
        results.write(store.derived / RESULTS_FILE)
        write_file(store.derived / _STAMP, _stamp(store))
        return snapshot, results


def _stamp(store: Store) -> str:
    """Changes if any raw or derived file is edited or copied in, at no cost of reading them."""
    paths = [*map(store.path_of, store.permanent_files()), *map(store.table, FILES)]
    found = [path.stat() for path in (*paths, store.derived / RESULTS_FILE)]
    layout = [METHOD, *(table.schema.names for table in FILES)]
    return digest([layout, *((each.st_ino, each.st_size, each.st_ctime_ns) for each in found)])


@contextmanager
def deriving(store: Store) -> Iterator[None]:
    """The derived tables must come from one moment, so one process writes them at a time."""
    keep_out_of_git(store.derived)
    with FileLock(store.derived / ".deriving"):
        yield
