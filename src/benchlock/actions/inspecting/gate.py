"""The CI gate: the latest full runs, held to thresholds and to earlier runs. It never calls."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from benchlock.actions.inspecting.compare import require_score
from benchlock.actions.inspecting.gate_rules import (
    Candidate,
    drop_rulings,
    threshold_ruling,
    unjudgeable,
)
from benchlock.analysis.outcomes import read_outcomes
from benchlock.analysis.trials import read_trials
from benchlock.errors import BenchlockError
from benchlock.experiment.job import Job
from benchlock.pipeline.generate import load_suite
from benchlock.pipeline.rebuild import derived
from benchlock.report.gate import Decision, GatedRun, GateReport, Ruling, Task
from benchlock.report.sections import named
from benchlock.store.drift import drift
from benchlock.store.lookup import find_run
from benchlock.store.runs import NO_CONDITION, Purpose
from benchlock.store.snapshot import ReportedRun, Snapshot
from benchlock.store.store import Store
from benchlock.suites.suite import Suite, Thresholds
from benchlock.versions import NEWEST
from benchlock.wording import listed

Cell = tuple[str, str]
"""A model and a condition."""

_PARTIAL = (Purpose.FILTER, Purpose.DEV, Purpose.BASELINE)


def gate(job: Job, threshold: float | None, against: Sequence[str]) -> GateReport:
    snapshot, results = derived(job.store)
    latest = _latest_full_runs(job, snapshot)
    # As a draft, or a bound plan would answer for the tool and it would never be asked.
    newest = [*latest.values()][-1]
    versions = {**NEWEST, **newest.scoring_plan.versions, **newest.plan.request_versions}
    suite = load_suite(replace(job, draft=True), job.config, versions)
    current, notes = _current(job, suite, latest)
    limits = suite.thresholds if threshold is None else Thresholds(threshold, {}, False)
    floors = {each.id: _floor(limits, each.model) for each in current}
    if not against and all(floor is None for floor in floors.values()):
        raise BenchlockError(
            f"there is nothing to judge {listed(sorted({each.model for each in current}))} by: "
            "give --threshold or --against, or set `thresholds` in a cli-bench file"
        )

    lines = {run.run_id: run for run in results.runs}
    every = {
        run.reported.id: Candidate(run, lines[run.reported.id]) for run in read_outcomes(snapshot)
    }
    rulings: dict[str, list[Ruling]] = {run_id: [] for run_id in floors}
    for run_id, floor in floors.items():
        if obstacle := unjudgeable(every[run_id]):
            rulings[run_id].append(obstacle)
        elif limits and floor is not None:
            rulings[run_id].append(threshold_ruling(every[run_id], floor, limits.informational))
    pairs = []
    for reference in dict.fromkeys(find_run(snapshot.reported_runs, name).id for name in against):
        require_score(lines[reference])
        old = every[reference].run
        successors = (every[each.id] for each in _successors(old.reported, current))
        pairs += [(new, old) for new in successors if not unjudgeable(new)]
    for (new, _), ruling in zip(pairs, drop_rulings(pairs), strict=True):
        rulings[new.standing.run_id].append(ruling)
    runs = [_gated(job.store, every[run_id], found) for run_id, found in rulings.items()]
    return GateReport([*runs, *_never_run(job, snapshot, current)], notes)


def _latest_full_runs(job: Job, snapshot: Snapshot) -> dict[Cell, ReportedRun]:
    latest = {
        (each.model, each.condition): each
        for each in snapshot.reported_runs
        if each.run and not each.run.subset and each.purpose not in _PARTIAL
        if _is_selected(job, each.model)
    }
    absent = set(job.models or ()) - {model for model, _ in latest}
    if absent or not latest:
        raise BenchlockError(
            f"{listed(sorted(absent)) or job.config.name} has no full run to judge: "
            "make one with `benchlock run`, with no --filter or --dev"
        )
    return latest


def _is_selected(job: Job, model: str) -> bool:
    return job.models is None or model in job.models


def _current(
    job: Job, suite: Suite, latest: Mapping[Cell, ReportedRun]
) -> tuple[list[ReportedRun], list[str]]:
    """An outdated run is refused, unless nothing asks for its model and condition any longer."""
    models = job.models or job.config.models or suite.models
    conditions = job.config.conditions or suite.conditions or [NO_CONDITION]
    outdated = {each.id: _changes(each, suite) for each in latest.values()}
    current = [each for each in latest.values() if not outdated[each.id]]
    notes = []
    for (model, condition), reported in latest.items():
        if changes := outdated[reported.id]:
            fault = f"{reported.id} was made with another version of the tool or suite"
            if not current or (model in models and condition in conditions):
                raise BenchlockError(
                    f"the run {fault}: {listed(changes, 3, '; ')}. "
                    f"Make a new one with `benchlock run{'' if job.bare else ' --draft'}`"
                )
            notes.append(f"Not judged: {fault}, and the files do not list it.")
    return current, notes


def _changes(reported: ReportedRun, suite: Suite) -> list[str]:
    """Only the suite's share of a plan counts. Other models or settings are no other version."""
    # The judge may be another plan, with the same scoring and another tool.
    then = reported.scoring_plan.model_copy(update={"request": reported.plan.request})
    request = then.request.model_copy(update={"tool": suite.tool})
    scoring = then.scoring.model_copy(update={"method": suite.method})
    now = then.model_copy(update={"request": request, "scoring": scoring})
    changes = drift(then, reported.scenarios, now, suite.scenarios).changes
    return sorted(changes, key=lambda change: not change.startswith("tool.version"))


def _floor(limits: Thresholds | None, model: str) -> float | None:
    return limits.per_model.get(model, limits.default) if limits else None


def _successors(reference: ReportedRun, current: Sequence[ReportedRun]) -> list[ReportedRun]:
    """The later run of the same model and condition or, where there is none, every other run."""
    others = [each for each in current if each.id != reference.id]
    if not others:
        raise BenchlockError(f"--against: {reference.id} is itself the latest run; name another")
    cell = reference.model, reference.condition
    return [each for each in others if (each.model, each.condition) == cell] or others


def _gated(store: Store, candidate: Candidate, rulings: Sequence[Ruling]) -> GatedRun:
    reported = candidate.run.reported
    ids = list(reported.scenarios.position)
    short = candidate.run.tally.passed < reported.repeats
    trials = read_trials(store, reported.id, [ids[row] for row in short.nonzero()[0]])
    return GatedRun(
        named(candidate.standing),
        rulings or [Ruling("none", Decision.WARNING, "no threshold or earlier run applies to it")],
        [
            Task(name, informational, trials.get(name, ()))
            for name, informational in zip(ids, candidate.informational, strict=True)
        ],
    )


def _never_run(job: Job, snapshot: Snapshot, current: Sequence[ReportedRun]) -> Iterator[GatedRun]:
    """A model that was meant to run and never began must not pass by its absence."""
    plans = [snapshot.history.head, *(each.plan for each in current)]
    judged = {(each.model, each.condition) for each in current}
    for model, condition in sorted({cell for plan in plans if plan for cell in plan.cells}):
        if (model, condition) not in judged and _is_selected(job, model):
            reason = "it has no full run; run it, or leave it out with --models"
            yield GatedRun(f"{model} ({condition})", [Ruling("run", Decision.UNDECIDED, reason)])
