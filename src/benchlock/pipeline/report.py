"""Stage 6: from verdicts to results, in each form that is read."""

from benchlock.dashboard import SITE_FOLDER, write_site
from benchlock.formats import dvc
from benchlock.formats.markdown import report_page
from benchlock.plan.roster import Roster
from benchlock.plan.store import REPORT_FILE, RESULTS_FILE
from benchlock.results.model import Results
from benchlock.results.summary import summarize
from benchlock.tables.files import write_file


def report(roster: Roster) -> Results:
    store, results = roster.store, summarize(roster)
    write_file(store.output / "metrics.json", dvc.metrics(results))
    write_file(store.output / "scores.csv", dvc.plot(results))
    write_file(store.output / REPORT_FILE, report_page(results))
    results.write(store.output / RESULTS_FILE)
    results.write(store.derived / RESULTS_FILE)
    write_site(roster, results, store.derived / SITE_FOLDER)
    return results
