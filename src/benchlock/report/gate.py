"""The CI gate. Each rule decides only what holds whether the missing trials pass or fail."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

import numpy as np

from benchlock.core.errors import BenchlockError
from benchlock.core.wording import counted, listed, p_value, percent, points
from benchlock.report import statistics
from benchlock.report.changes import Changes, changes_since, new_failures, renumbered
from benchlock.report.comparisons import compare_family, is_worse, require_score
from benchlock.report.outcomes import Outcomes, read_outcomes
from benchlock.report.results import Results, RunGap, RunResult
from benchlock.report.statistics.tally import Mask
from benchlock.report.suites import outage
from benchlock.report.trials import Trial, read_trials
from benchlock.store.records import LOST
from benchlock.store.snapshot import ReportedRun, Snapshot, find_run
from benchlock.store.store import Store
from benchlock.suites.suite import Thresholds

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
        return self.run.supposing(missing_pass, self.counts)

    def failing_everything(self) -> Outcomes:
        return self.run.with_values(np.zeros(len(self.counts)), self.counts)


@dataclass(frozen=True)
class Against:
    """The earlier runs that a run must not fall from, and what counts as a fall."""

    runs: Sequence[str] = ()
    max_drop: float | None = None
    no_new_failures: bool = False


def unjudgeable(candidate: Candidate) -> Ruling | None:
    """A ruling that makes all other rules moot: no task counts, scoring broke, or too many lost."""
    run, counts = candidate.run, candidate.counts
    if not (trials := int(counts.sum())):
        return Ruling("informational", Decision.WARNING, "every task is informational")
    if (counts & run.trials["scorer_fault"].is_valid().to_numpy()).any():
        return Ruling("scoring", Decision.UNDECIDED, str(candidate.result.cause))
    lost = int((counts & run.where("status", LOST)).sum())
    limit = min(run.reported.scoring_plan.scoring.loss_limit(trials), trials - 1)
    if lost > limit:
        reason = f"{lost} of {trials} trials lost, past the limit of {limit}"
        cause = candidate.result.causes or candidate.result.cause
        return Ruling("loss limit", Decision.UNDECIDED, f"{reason}; {cause}")
    if why := outage(run, run.reported.scoring_plan.scoring, counts & run.where("status", LOST)):
        return Ruling("loss limit", Decision.UNDECIDED, why)
    return None


def threshold_ruling(candidate: Candidate, threshold: float, informational: bool) -> Ruling:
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


def drop_rulings(
    pairs: Sequence[tuple[Candidate, Outcomes]], against: Against
) -> Iterator[list[Ruling]]:
    """For each run and the earlier one that it must not fall from. They are one family of tests."""
    worst, best = (
        compare_family([(new.supposing(passing), old) for new, old in pairs])
        for passing in (False, True)
    )
    ruined = compare_family([(new.failing_everything(), old) for new, old in pairs])
    for (new, old), low, high, lowest in zip(pairs, worst, best, ruined, strict=True):
        rulings = [_significance_ruling(new, low, high, is_worse(lowest), against)]
        if against.max_drop is not None:
            rulings.append(_max_drop_ruling(new, low, high, against.max_drop))
        if against.no_new_failures:
            rulings.append(_new_failures_ruling(new, old))
        yield rulings


def _significance_ruling(
    candidate: Candidate, worst: RunGap, best: RunGap, can_fail: bool, against: Against
) -> Ruling:
    decision = _decide(is_worse(worst), is_worse(best))
    words = {Decision.PASSED: "no significant drop", Decision.FAILED: "a significant drop"}
    found = _gap(worst)
    if candidate.missing:
        found = f"with {_missing(candidate)}, from {found} to {_gap(best)}"
    reason = f"{words.get(decision, 'perhaps a drop')} on {counted(worst.scenarios, 'scenario')}"
    reason += f": {found}"
    if not can_fail:
        reason += "; the suite is too small, or too little passed before, for any drop to be"
        reason += " significant"
        if against.max_drop is None and not against.no_new_failures:
            decision, reason = Decision.WARNING, f"{reason}: add --max-drop or --no-new-failures"
    elif against.max_drop is not None and decision is not Decision.PASSED:
        decision, reason = Decision.WARNING, f"{reason}; --max-drop decides"
    return Ruling(f"against {worst.b}", decision, reason)


def _max_drop_ruling(candidate: Candidate, worst: RunGap, best: RunGap, most: float) -> Ruling:
    rule = f"max drop from {worst.b}"
    if worst.difference is None or best.difference is None:
        return Ruling(rule, Decision.UNDECIDED, "no scenario that counts has a verdict in both")
    decision = _decide(-worst.difference > most + _ROUNDING, -best.difference > most + _ROUNDING)
    relation = {Decision.PASSED: "is within", Decision.FAILED: "is past"}.get(decision, "spans")
    found = f"{points(worst.difference)} points"
    if candidate.missing:
        found += f" to {points(best.difference)}, with {_missing(candidate)},"
    return Ruling(rule, decision, f"{found} {relation} the allowed drop of {most * 100:g}")


def _new_failures_ruling(candidate: Candidate, old: Outcomes) -> Ruling:
    certain, possible = new_failures(old, candidate.run, candidate.counts)
    reason = "no new failure"
    if certain:
        reason = f"{counted(len(certain), 'new failure')}: {listed(certain, 10)}"
    elif possible:
        missing = _missing(candidate) if candidate.missing else "trials lost in the earlier run"
        reason = f"with {missing}, perhaps a new failure: {listed(possible, 10)}"
    decision = _decide(bool(certain or possible), bool(certain))
    return Ruling(f"new failures since {old.reported.id}", decision, reason)


def _decide(fails_at_worst: bool, fails_at_best: bool) -> Decision:
    if fails_at_worst != fails_at_best:
        return Decision.UNDECIDED
    return Decision.FAILED if fails_at_best else Decision.PASSED


def _gap(gap: RunGap) -> str:
    test = "too few to test" if gap.p_holm is None else f"p = {p_value(gap.p_holm)}"
    return f"{points(gap.difference)} points ({test})"


def _missing(candidate: Candidate) -> str:
    return f"{counted(candidate.missing, 'trial')} lost or pending"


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
    changes: Sequence[Changes] = ()
    cut_off: int = 0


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
    against: Against,
) -> list[GatedRun]:
    floors = {x.id: None if x.is_reference else _floor(limits, x.model) for x in current}
    if not against.runs and all(floor is None for floor in floors.values()):
        raise BenchlockError(
            f"there is nothing to judge {listed(sorted({each.model for each in current}))} by: "
            "give --threshold or --against, or set `thresholds` in a cli-bench file"
        )

    lines = results.by_id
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
    references = (find_run(snapshot.reported_runs, name).id for name in against.runs)
    for reference in dict.fromkeys(references):
        require_score(lines[reference])
        old = every[reference].run
        successors = (every[each.id] for each in _successors(old.reported, current))
        pairs += [(new, renumbered(old, new.run)) for new in successors if not unjudgeable(new)]
    changes: dict[str, list[Changes]] = defaultdict(list)
    for (new, old), found in zip(pairs, drop_rulings(pairs, against), strict=True):
        rulings[new.result.run_id] += found
        changes[new.result.run_id].append(changes_since(old, new.run))
    return [_gated(snapshot.store, every[each], rulings[each], changes[each]) for each in rulings]


def _floor(limits: Thresholds | None, model: str) -> float | None:
    return limits.per_model.get(model, limits.default) if limits else None


def _successors(reference: ReportedRun, current: Sequence[ReportedRun]) -> list[ReportedRun]:
    """The later run of the same model and condition or, where there is none, every other run."""
    others = [each for each in current if each.id != reference.id]
    if not others:
        raise BenchlockError(f"--against: {reference.id} is itself the latest run; name another")
    cell = reference.model, reference.condition
    found = [each for each in others if (each.model, each.condition) == cell] or others
    for each in found:
        if each.scenarios.position.keys().isdisjoint(reference.scenarios.position):
            raise BenchlockError(f"{each.id} and {reference.id} have no scenario with the same id")
    return found


def _gated(
    store: Store, candidate: Candidate, rulings: Sequence[Ruling], changes: Sequence[Changes]
) -> GatedRun:
    reported = candidate.run.reported
    ids = list(reported.scenarios.position)
    # The reference stands at one half by definition, so it falls short only by a missing answer.
    tally = candidate.run.tally
    short = (tally.answered if reported.is_reference else tally.passed) < reported.repeats
    trials = read_trials(store, reported.id, [ids[row] for row in short.nonzero()[0]])
    return GatedRun(
        candidate.result.label,
        rulings or [Ruling("none", Decision.WARNING, "no threshold or earlier run applies to it")],
        [
            GatedScenario(name, informational, trials.get(name, ()))
            for name, informational in zip(ids, candidate.informational, strict=True)
        ],
        changes,
        candidate.result.cut_off or 0,
    )
