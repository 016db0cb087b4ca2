"""Stage 6: from verdicts to results, in each form that is read."""

from benchlock.analysis.results import Results
from benchlock.analysis.summary import summarize
from benchlock.report import dvc
from benchlock.report.dashboard import SITE_FOLDER, refresh_home, write_site
from benchlock.report.markdown import report_page
from benchlock.store.files import write_file
from benchlock.store.snapshot import Snapshot
from benchlock.store.store import REPORT_FILE, RESULTS_FILE


def report(snapshot: Snapshot, run_ids: dvc.RunIds = None) -> Results:
    store, results = snapshot.store, summarize(snapshot)
    write_file(store.output / "metrics.json", dvc.metrics(results, run_ids))
    write_file(store.output / "scores.csv", dvc.plot(results))
    write_file(store.output / REPORT_FILE, report_page(results))
    results.write(store.output / RESULTS_FILE)
    results.write(store.derived / RESULTS_FILE)
    write_site(snapshot, results, store.derived / SITE_FOLDER)
    refresh_home(store.project)
    return results
