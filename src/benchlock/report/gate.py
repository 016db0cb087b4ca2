"""What the gate found, as tables and as test cases."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

from benchlock.analysis.trials import Trial
from benchlock.report.junit import Case, Outcome
from benchlock.report.sections import Section
from benchlock.report.trial import verdict


class Decision(StrEnum):
    """From the mildest to the gravest."""

    PASSED = "passed"
    WARNING = "warning"
    UNDECIDED = "undecided"
    FAILED = "failed"


_OUTCOMES: Mapping[Decision, Outcome] = {
    Decision.WARNING: "skipped",
    Decision.UNDECIDED: "error",
    Decision.FAILED: "failure",
}
# GitHub drops a job's summary that is over 1 MiB.
_MOST_ROWS = 50


@dataclass(frozen=True)
class Ruling:
    rule: str
    decision: Decision
    reason: str


@dataclass(frozen=True)
class Task:
    id: str
    informational: bool
    trials: Sequence[Trial]
    """Empty where all of them passed."""


@dataclass(frozen=True)
class GatedRun:
    label: str
    rulings: Sequence[Ruling]
    tasks: Sequence[Task] = ()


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

    @property
    def sections(self) -> list[Section]:
        rules = [
            {"Run": run.label, "Rule": each.rule, "Result": each.decision, "Why": each.reason}
            for run in self.runs
            for each in run.rulings
        ]
        troubles = [
            {"Run": run.label, "Scenario": task.id, "Result": _summary(task)}
            for run in self.runs
            for task in sorted(run.tasks, key=lambda task: task.informational)
            if task.trials
        ]
        more = len(troubles) - _MOST_ROWS
        rest = [f"And {more} more, which `benchlock show` lists."] * (more > 0)
        sections = [
            Section("Rules", rules, self.notes),
            Section("Scenarios that did not pass", troubles[:_MOST_ROWS], rest),
        ]
        return [section for section in sections if section.rows]

    @property
    def cases(self) -> dict[str, list[Case]]:
        return {run.label: list(_cases(run)) for run in self.runs}


def _cases(run: GatedRun) -> Iterator[Case]:
    for ruling in run.rulings:
        yield Case(f"gate: {ruling.rule}", _OUTCOMES.get(ruling.decision), ruling.reason)
    for task in run.tasks:
        if not task.trials:
            yield Case(task.id)
            continue
        failed = any(trial.passed is False for trial in task.trials)
        outcome: Outcome = "skipped" if task.informational else "failure" if failed else "error"
        lines = (line for each in task.trials for line in verdict(each, failures_only=True))
        yield Case(task.id, outcome, _summary(task), "\n".join(lines))


def _summary(task: Task) -> str:
    passed = sum(trial.passed is True for trial in task.trials)
    causes = dict.fromkeys(
        f"{trial.result}: {trial.cause}" if trial.cause else trial.result
        for trial in task.trials
        if not trial.passed
    )
    parts = [f"{passed}/{len(task.trials)} passed", *causes]
    return "; ".join(parts + ["informational"] * task.informational)
