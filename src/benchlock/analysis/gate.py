"""The CI gate. Each rule decides only what holds whether the missing trials pass or fail."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

import numpy as np

from benchlock.analysis import statistics
from benchlock.analysis.comparisons import (
    asked_alike,
    compare_family,
    is_significant,
    require_score,
)
from benchlock.analysis.outcomes import Outcomes, read_outcomes
from benchlock.analysis.results import Results, RunGap, RunResult, named
from benchlock.analysis.statistics.tally import Mask
from benchlock.analysis.trials import Trial, read_trials
from benchlock.errors import BenchlockError
from benchlock.store.lookup import find_run
from benchlock.store.records import LOST
from benchlock.store.snapshot import ReportedRun, Snapshot
from benchlock.store.store import Store
from benchlock.suites.suite import Thresholds
from benchlock.wording import counted, listed, p_value, percent, points

# A mean of pass rates can fall short of an equal threshold in its last bit.
_ROUNDING = 1e-9


class Decision(StrEnum):
    """From the mildest to the gravest."""

    PASSED = "passed"
    WARNING = "warning"
    UNDECIDED = "undecided"
    FAILED = "failed"


@dataclass(frozen=True)
class Ruling:
    rule: str
    decision: Decision
    reason: str


@dataclass(frozen=True)
class Candidate:
    """A run before the gate, where only the trials of tasks that are not informational count."""

    run: Outcomes
    result: RunResult

    @cached_property
    def informational(self) -> list[bool]:
        return [each.inputs.get("informational") is True for each in self.run.reported.scenarios]

    @cached_property
    def counts(self) -> Mask:
        return ~np.repeat(self.informational, self.run.reported.repeats)

    @property
    def missing(self) -> int:
        return int((self.counts & ~self.run.judged).sum())

    def supposing(self, missing_pass: bool) -> Outcomes:
        run = self.run
        return run.with_values(np.where(run.judged, run.values, missing_pass), self.counts)


@dataclass(frozen=True)
class GatedScenario:
    id: str
    informational: bool
    trials: Sequence[Trial]
    """Empty where all of them passed."""


@dataclass(frozen=True)
class GatedRun:
    label: str
    rulings: Sequence[Ruling]
    scenarios: Sequence[GatedScenario] = ()


@dataclass(frozen=True)
class GateReport:
    runs: Sequence[GatedRun]
    notes: Sequence[str]

    @property
    def decision(self) -> Decision:
        decisions = (ruling.decision for run in self.runs for ruling in run.rulings)
        gravest = max(decisions, key=list(Decision).index)
        return Decision.PASSED if gravest is Decision.WARNING else gravest

    @property
    def reasons(self) -> list[str]:
        decision = self.decision
        return [
            f"{run.label}: {ruling.reason}"
            for run in self.runs
            for ruling in run.rulings
            if ruling.decision is decision
        ]


def gate_runs(
    snapshot: Snapshot,
    results: Results,
    current: Sequence[ReportedRun],
    limits: Thresholds | None,
    against: Sequence[str],
) -> list[GatedRun]:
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
        if obstacle := _unjudgeable(every[run_id]):
            rulings[run_id].append(obstacle)
        elif limits and floor is not None:
            rulings[run_id].append(_threshold_ruling(every[run_id], floor, limits.informational))
    pairs = []
    for reference in dict.fromkeys(find_run(snapshot.reported_runs, name).id for name in against):
        require_score(lines[reference])
        old = every[reference].run
        successors = (every[each.id] for each in _successors(old.reported, current))
        pairs += [(new, old) for new in successors if not _unjudgeable(new)]
    for (new, _), ruling in zip(pairs, _drop_rulings(pairs), strict=True):
        rulings[new.result.run_id].append(ruling)
    return [_gated(snapshot.store, every[run_id], found) for run_id, found in rulings.items()]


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
        named(candidate.result),
        rulings or [Ruling("none", Decision.WARNING, "no threshold or earlier run applies to it")],
        [
            GatedScenario(name, informational, trials.get(name, ()))
            for name, informational in zip(ids, candidate.informational, strict=True)
        ],
    )


def _unjudgeable(candidate: Candidate) -> Ruling | None:
    """Why no other rule applies, if that is so."""
    run, counts = candidate.run, candidate.counts
    if not (trials := int(counts.sum())):
        return Ruling("informational", Decision.WARNING, "every task is informational")
    if (counts & run.trials["scorer_fault"].is_valid().to_numpy()).any():
        return Ruling("scoring", Decision.UNDECIDED, str(candidate.result.cause))
    lost = int((counts & run.where("status", LOST)).sum())
    limit = min(run.reported.scoring_plan.scoring.loss_limit(trials), trials - 1)
    if lost > limit:
        reason = f"{lost} of {trials} trials lost, past the limit of {limit}"
        return Ruling("loss limit", Decision.UNDECIDED, f"{reason}; {candidate.result.cause}")
    return None


def _threshold_ruling(candidate: Candidate, threshold: float, informational: bool) -> Ruling:
    worst, best = (
        statistics.estimate(candidate.supposing(passing).tally).score or 0.0
        for passing in (False, True)
    )
    decision = _decide(worst < threshold - _ROUNDING, best < threshold - _ROUNDING)
    relation = {Decision.PASSED: "meets", Decision.FAILED: "is below"}.get(decision, "spans")
    score = percent(worst)
    if candidate.missing:
        score += f" to {percent(best)}, with {_missing(candidate)},"
    reason = f"{score} {relation} the threshold of {percent(threshold)}"
    if informational and decision is not Decision.PASSED:
        return Ruling("threshold", Decision.WARNING, f"{reason}, which is informational")
    return Ruling("threshold", decision, reason)


def _drop_rulings(pairs: Sequence[tuple[Candidate, Outcomes]]) -> list[Ruling]:
    """For each run and the earlier one that it must not fall from. They are one family of tests."""
    worst, best = (
        compare_family([(asked_alike(new.supposing(passing), old), old) for new, old in pairs])
        for passing in (False, True)
    )
    return [
        _drop_ruling(candidate, *gaps)
        for (candidate, _), *gaps in zip(pairs, worst, best, strict=True)
    ]


def _drop_ruling(candidate: Candidate, worst: RunGap, best: RunGap) -> Ruling:
    decision = _decide(_is_drop(worst), _is_drop(best))
    words = {Decision.PASSED: "no significant drop", Decision.FAILED: "a significant drop"}
    found = _gap(worst)
    if candidate.missing:
        found = f"with {_missing(candidate)}, from {found} to {_gap(best)}"
    reason = f"{words.get(decision, 'perhaps a drop')} on {counted(worst.scenarios, 'scenario')}"
    return Ruling(f"against {worst.b}", decision, f"{reason}: {found}")


def _decide(fails_at_worst: bool, fails_at_best: bool) -> Decision:
    if fails_at_worst != fails_at_best:
        return Decision.UNDECIDED
    return Decision.FAILED if fails_at_best else Decision.PASSED


def _is_drop(gap: RunGap) -> bool:
    return is_significant(gap) and (gap.difference or 0) < 0


def _gap(gap: RunGap) -> str:
    test = "too few to test" if gap.p_holm is None else f"p = {p_value(gap.p_holm)}"
    return f"{points(gap.difference)} points ({test})"


def _missing(candidate: Candidate) -> str:
    return f"{counted(candidate.missing, 'trial')} lost or pending"
