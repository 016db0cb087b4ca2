"""The six stages in one process."""

from typing import NamedTuple

from benchlock.core.console import note
from benchlock.core.errors import IncompleteError
from benchlock.core.files import write_file
from benchlock.pipeline.call import call, endpoints_of
from benchlock.pipeline.calling.budget import Consent
from benchlock.pipeline.calling.observing import Observing
from benchlock.pipeline.calling.pilot import describe, judges_projection, planned_work, projections
from benchlock.pipeline.calling.reuse import Reuse
from benchlock.pipeline.freeze import freeze
from benchlock.pipeline.generate import generate
from benchlock.pipeline.job import Job
from benchlock.pipeline.local_models import preloading
from benchlock.pipeline.parse import replies_in
from benchlock.pipeline.proposal import Proposal
from benchlock.pipeline.rebuild import rebuild, recording
from benchlock.pipeline.selection import Selection, claim
from benchlock.report.results import PARTIAL, SCORED, Projection, Results, RunResult, Spend
from benchlock.store.parquet import load_joining


class Ran(NamedTuple):
    results: Results
    selected: list[RunResult]
    """The runs that the job asked for."""
    unscored: list[str]
    """The labels of those that have no score."""


def run_stages(job: Job, consent: Consent) -> Ran:
    with preloading(job), recording(job) as archive:
        generated = generate(job)
        freeze(job, generated, archive.is_bound())
        claim(job, generated.selected, archive)
        selection = call(job, generated.selected, archive, consent, meanwhile=load_joining)
    runs = {target.label: selection.run_of(target) for target in selection.targets}
    if job.bare:
        write_file(job.project.suite_pointer(job.config.name), job.config.suites[None])
    results = rebuild(job.store)
    scored = {each.run_id for each in results.runs if each.status in (SCORED, PARTIAL)}
    closed = job.store.published() - scored
    for label in (label for label, found in runs.items() if found and found.id in closed):
        note(f"{label} is published, and so closed: --again REASON makes a new, unplanned run.")
    ids = {found.id for found in runs.values() if found}
    unscored = [label for label, found in runs.items() if not (found and found.id in scored)]
    selected = [each for each in results.runs if each.run_id in ids]
    if job.scope.sample:
        projected = _projected(job, generated.selected, selected, results.spend.get("judges"))
        for projection in projected:
            note(describe(projection))
        results = results.model_copy(update={"projections": projected})
    return Ran(results, selected, unscored)


def _projected(
    job: Job, pilot: Proposal, runs: list[RunResult], judging: Spend | None
) -> list[Projection]:
    suite = pilot.loaded(job)
    scenarios = suite.scenarios.only(job.scope.only) if job.scope.only else suite.scenarios
    whole = Selection(job, Proposal(pilot.plan, scenarios, suite))
    targets = {(target.model, target.condition): target for target in whole.targets}
    pilots = {targets[run.model, run.condition]: run for run in runs}
    endpoints, reuse = endpoints_of(job, pilot, {run.model for run in runs}), Reuse(whole)
    work = planned_work(whole, reuse)
    found = list(projections(whole, work, pilots, endpoints))
    if found and judging and whole.plan.scoring.method.judges:
        observing = Observing(whole, replies_in, reuse.judged)
        found.append(judges_projection(whole, work, observing, judging))
    return found


def require_scores(unscored: list[str]) -> None:
    if unscored:
        raise IncompleteError(f"no score for {', '.join(unscored)}; the notes above say why")
