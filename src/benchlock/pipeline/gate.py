"""Which runs the CI gate judges: the latest full ones, if they are of the files as they stand."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from benchlock.config.schema import ModelConfig
from benchlock.core.errors import BenchlockError
from benchlock.core.versions import NEWEST
from benchlock.core.wording import listed
from benchlock.pipeline.generate import plan_of
from benchlock.pipeline.job import Job, Scope
from benchlock.pipeline.proposal import Proposal, load_suite
from benchlock.pipeline.rebuild import derived
from benchlock.pipeline.subjects import PresentSubject, address_of
from benchlock.report.gate import Against, Decision, GatedRun, GateReport, Ruling, gate_runs
from benchlock.store.drift import Drift, drift
from benchlock.store.plan import PlannedModel
from benchlock.store.runs import NO_CONDITION, OTHER_ADDRESS, PLANNED, Purpose
from benchlock.store.scenarios import Scenarios
from benchlock.store.snapshot import ReportedRun, Snapshot
from benchlock.suites.suite import Thresholds

Cell = tuple[str, str]
"""A model and a condition."""

_PARTIAL = (Purpose.FILTER, Purpose.DEV, Purpose.BASELINE)


def judge(job: Job, threshold: float | None, against: Against) -> GateReport:
    snapshot, results = derived(job.store)
    full = _full_runs(job, snapshot)
    # Loaded as a draft, which inspects the tool as it is now. A bound plan has it frozen.
    newest = [*full.values()][-1][-1]
    versions = {**NEWEST, **newest.scoring_plan.versions, **newest.plan.request_versions}
    suite = load_suite(replace(job, scope=Scope(Purpose.DRAFT)), job.config, versions)
    models = _models(job, full)
    now = plan_of(job, job.config, suite, suite.scenarios, models, versions, is_unplanned=True)
    current, notes = _current(job, snapshot, Proposal(now, suite.scenarios, suite), full)
    _require_revisions(current, now.request.models)
    limits = suite.thresholds if threshold is None else Thresholds(threshold, {}, False)
    runs = gate_runs(snapshot, results, current, limits, against)
    return GateReport([*runs, *_never_run(job, snapshot, current)], notes)


def _require_revisions(runs: Sequence[ReportedRun], models: Mapping[str, PlannedModel]) -> None:
    """Refuses a service with no `revision`, as nothing else shows that it was not redeployed."""
    for run in runs:
        if (model := models.get(run.model)) and model.provider == "http" and not model.revision:
            raise BenchlockError(
                f"{run.model} may have been deployed again since the run {run.id}. Say which "
                f"deployment it is: give models.{run.model}.revision=TEXT to `benchlock run` and "
                "to `benchlock gate`, or put `revision` in its file"
            )


def _full_runs(job: Job, snapshot: Snapshot) -> dict[Cell, list[ReportedRun]]:
    """Oldest first."""
    runs: dict[Cell, list[ReportedRun]] = {}
    for each in snapshot.reported_runs:
        is_full = each.run and not each.run.subset and each.purpose not in _PARTIAL
        if is_full and _is_selected(job, each.model):
            runs.setdefault((each.model, each.condition), []).append(each)
    absent = set(job.models or ()) - {model for model, _ in runs}
    if absent or not runs:
        raise BenchlockError(
            f"{listed(sorted(absent)) or job.config.name} has no full run to judge: "
            "make one with `benchlock run`, with no --filter or --dev"
        )
    return runs


def _models(job: Job, runs: Mapping[Cell, Sequence[ReportedRun]]) -> dict[str, ModelConfig]:
    """The models that were called, and that a file or an override still describes."""
    models = {}
    for name in {each.model for own in runs.values() for each in own if each.was_prompted}:
        with suppress(BenchlockError):
            models[name] = job.model(name)
    return models


def _is_selected(job: Job, model: str) -> bool:
    return job.models is None or model in job.models


def _current(
    job: Job, snapshot: Snapshot, now: Proposal, runs: Mapping[Cell, Sequence[ReportedRun]]
) -> tuple[list[ReportedRun], list[str]]:
    """The runs to judge, with notes. An outdated run is refused, unless the files dropped it."""
    suite = now.loaded(job)
    models = job.models or job.config.models or suite.models
    conditions = job.config.conditions or suite.conditions or [NO_CONDITION]
    latest = [_latest(job, now, each) for each in runs.values()]
    current = [reported for reported, changes in latest if not changes]
    notes = []
    for reported, changes in latest:
        if changes:
            if changes == [OTHER_ADDRESS]:
                raise BenchlockError(
                    f"the latest run, {reported.id}, was made at another address than the files "
                    f"give. Say which is meant, with {_address_key(job, reported)}=URL"
                )
            fault = f"{reported.id} was made with another version of the model, tool or suite"
            if not current or (reported.model in models and reported.condition in conditions):
                make = "Make"
                if _is_amendable(snapshot, reported) and changes == _drift(reported, now).scoring:
                    make = (
                        "That is only scoring: `benchlock amend --reason TEXT` keeps its answers, "
                        "and `benchlock run` then asks any judge. Or make"
                    )
                raise BenchlockError(
                    f"the run {fault}: {listed(changes, 3, '; ')}. {make} a new one with "
                    f"`benchlock run{'' if job.bare else ' --draft'}`, or give its overrides here"
                )
            notes.append(f"Not judged: {fault}, and the files do not list it.")
    return current, notes


def _is_amendable(snapshot: Snapshot, reported: ReportedRun) -> bool:
    """Whether an amendment would score it again."""
    is_bound = any(run.purpose is Purpose.PLANNED for run in snapshot.runs)
    return is_bound and reported.scoring_plan is snapshot.history.head


def _address_key(job: Job, reported: ReportedRun) -> str:
    """That of a used model which has moved, or else of the model under test."""
    owner, model = f"models.{reported.model}", job.model(reported.model)
    for name in reported.plan.request.models[reported.model].uses:
        if reported.run and reported.run.seen.address_of(name) != address_of(job.used(name)):
            owner, model = f"+uses.{name}", job.used(name)
    return f"{owner}.{'url' if model.is_service else 'base_url'}"


def _latest(job: Job, now: Proposal, runs: Sequence[ReportedRun]) -> tuple[ReportedRun, list[str]]:
    """The run to judge, and how it differs from the files.

    A later run is passed over only where the subject is plain: an application's files as they
    stand, or a model that an override describes. Otherwise a forgotten override would have an
    old run judged in place of the new one.
    """
    name = runs[-1].model
    subject = PresentSubject(job, name, now) if name in now.plan.request.models else None
    has_uses = subject and now.plan.request.models[name].uses
    keys = (f"models.{name}.", "uses.") if has_uses else f"models.{name}."
    is_named = any(each.lstrip("+").startswith(keys) for each in job.overrides or ())
    latest = None
    for reported in reversed(runs):
        changes, seen = _changes(reported, now), None
        if subject and reported.run and reported.was_prompted:
            seen = subject.change_since(reported.run, reported.plan, names_files=True)
        if not (changes or seen):
            return reported, []
        latest = latest or (reported, [*changes, *filter(None, [seen])])
        if not is_named and (changes or seen == OTHER_ADDRESS):
            break
    assert latest
    return latest


def _changes(reported: ReportedRun, now: Proposal) -> list[str]:
    changes = _drift(reported, now).changes
    return sorted(changes, key=lambda change: not change.startswith("tool.version"))


def _drift(reported: ReportedRun, now: Proposal) -> Drift:
    """How the files differ from a run. Settings that overrides may set count only if planned."""
    # A planned run goes by the plan's last version, where an amendment may state its revision.
    # Any other may be scored by a plan with the same scoring and another tool.
    is_in_head = reported.kind == PLANNED and reported.model in reported.scoring_plan.request.models
    asked = reported.scoring_plan if is_in_head else reported.plan
    then = reported.scoring_plan.model_copy(update={"request": asked.request})
    is_planned, today = reported.purpose is Purpose.PLANNED, now.plan.request
    parts: dict[str, Any] = {"tool": today.tool}
    parts |= {"generation": today.generation, "sandbox": today.sandbox} if is_planned else {}
    for group, name in (("models", reported.model), ("conditions", reported.condition)):
        old, new = (getattr(each, group).get(name) for each in (then.request, today))
        if old and new and reported.was_prompted:
            kept = {"source", "varies"} | (set() if is_planned else {"generation"})
            own = new.model_copy(update={key: value for key, value in old if key in kept})
            parts[group] = getattr(then.request, group) | {name: own}
    scoring = then.scoring.model_copy(update={"method": now.plan.scoring.method})
    plan = then.model_copy(
        update={"request": then.request.model_copy(update=parts), "scoring": scoring}
    )
    # Only the wording of the run's own condition is compared.
    before, after = reported.scenarios.table, now.scenarios.under(reported.wording).table
    return drift(then, Scenarios(before), plan, Scenarios(after))


def _never_run(job: Job, snapshot: Snapshot, current: Sequence[ReportedRun]) -> Iterator[GatedRun]:
    """A model that was meant to run and never began must not pass by its absence."""
    plans = [snapshot.history.head, *(each.plan for each in current)]
    judged = {(each.model, each.condition) for each in current}
    for model, condition in sorted({cell for plan in plans if plan for cell in plan.cells}):
        if (model, condition) not in judged and _is_selected(job, model):
            reason = "it has no full run; run it, or leave it out with --models"
            yield GatedRun(f"{model} ({condition})", [Ruling("run", Decision.UNDECIDED, reason)])
