"""The gate's rules. Each decides only what holds whether the missing trials pass or fail."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

import numpy as np

from benchlock.analysis import statistics
from benchlock.analysis.any_two_runs import asked_alike, with_verdicts
from benchlock.analysis.comparisons import compare_family, is_significant
from benchlock.analysis.outcomes import Outcomes
from benchlock.analysis.results import RunGap, RunResult
from benchlock.analysis.statistics.tally import Mask
from benchlock.store.records import LOST
from benchlock.wording import counted, p_value, percent, points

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
        return with_verdicts(run, np.where(run.judged, run.passed, missing_pass), self.counts)


def unjudgeable(candidate: Candidate) -> Ruling | None:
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


def drop_rulings(pairs: Sequence[tuple[Candidate, Outcomes]]) -> list[Ruling]:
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
