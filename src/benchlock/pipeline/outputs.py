"""The results and reports that an earlier command left, and whether they still stand."""

from collections.abc import Sequence
from contextlib import suppress

from benchlock.analysis.results import Results
from benchlock.errors import BenchlockError
from benchlock.store.documents import Document
from benchlock.store.files import write_file
from benchlock.store.stamps import UNROUNDED_FILE, derived_state, files_under, state
from benchlock.store.store import (
    METRICS_FILE,
    PLOT_FILE,
    REPORT_FILE,
    RESULTS_FILE,
    SITE_FOLDER,
    Store,
)

_STAMP_FILE = ".reported"


class ReportStamp(Document):
    sources: str
    files: str
    run_ids: list[str] | None
    """The runs that the metrics are of."""


def keep_results(store: Store, results: Results) -> None:
    write_file(store.derived / UNROUNDED_FILE, results.unrounded())
    results.write(store.derived / RESULTS_FILE)


def kept_results(store: Store) -> Results:
    """Only for files that a stamp vouches for."""
    return Results.model_validate_json((store.derived / UNROUNDED_FILE).read_bytes())


def mark_reported(store: Store, sources: str, run_ids: Sequence[str] | None) -> None:
    _stamp(store, sources, run_ids).write(store.derived / _STAMP_FILE)


def is_reported(store: Store, sources: str, run_ids: Sequence[str] | None = None) -> bool:
    return last_report(store) == _stamp(store, sources, run_ids)


def last_report(store: Store) -> ReportStamp | None:
    with suppress(BenchlockError):
        return ReportStamp.read(store.derived / _STAMP_FILE)
    return None


def _stamp(store: Store, sources: str, run_ids: Sequence[str] | None) -> ReportStamp:
    reports = (store.output / name for name in (METRICS_FILE, PLOT_FILE, REPORT_FILE, RESULTS_FILE))
    files = derived_state(store) + state([*reports, *files_under(store.derived / SITE_FOLDER)])
    return ReportStamp(sources=sources, files=files, run_ids=list(run_ids) if run_ids else None)
