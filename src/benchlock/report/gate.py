"""What the gate found, as tables and as test cases."""

from collections.abc import Iterator, Mapping

from benchlock.analysis.gate import Decision, GatedRun, GatedScenario, GateReport
from benchlock.report.junit import Case, Outcome
from benchlock.report.sections import Section
from benchlock.report.trial import verdict

_OUTCOMES: Mapping[Decision, Outcome] = {
    Decision.WARNING: "skipped",
    Decision.UNDECIDED: "error",
    Decision.FAILED: "failure",
}
# GitHub drops a job's summary that is over 1 MiB.
_MOST_ROWS = 50


def gate_sections(report: GateReport) -> list[Section]:
    rules = [
        {"Run": run.label, "Rule": each.rule, "Result": each.decision, "Why": each.reason}
        for run in report.runs
        for each in run.rulings
    ]
    troubles = [
        {"Run": run.label, "Scenario": scenario.id, "Result": _summary(scenario)}
        for run in report.runs
        for scenario in sorted(run.scenarios, key=lambda scenario: scenario.informational)
        if scenario.trials
    ]
    more = len(troubles) - _MOST_ROWS
    rest = [f"And {more} more, which `benchlock show` lists."] * (more > 0)
    sections = [
        Section("Rules", rules, report.notes),
        Section("Scenarios that did not pass", troubles[:_MOST_ROWS], rest),
    ]
    return [section for section in sections if section.rows]


def gate_cases(report: GateReport) -> dict[str, list[Case]]:
    return {run.label: list(_cases(run)) for run in report.runs}


def _cases(run: GatedRun) -> Iterator[Case]:
    for ruling in run.rulings:
        yield Case(f"gate: {ruling.rule}", _OUTCOMES.get(ruling.decision), ruling.reason)
    for scenario in run.scenarios:
        if not scenario.trials:
            yield Case(scenario.id)
            continue
        failed = any(trial.passed is False for trial in scenario.trials)
        outcome: Outcome = "skipped" if scenario.informational else "failure" if failed else "error"
        lines = (line for each in scenario.trials for line in verdict(each, failures_only=True))
        yield Case(scenario.id, outcome, _summary(scenario), "\n".join(lines))


def _summary(scenario: GatedScenario) -> str:
    passed = sum(trial.passed is True for trial in scenario.trials)
    causes = dict.fromkeys(
        f"{trial.outcome}: {trial.cause}" if trial.cause else trial.outcome
        for trial in scenario.trials
        if not trial.passed
    )
    parts = [f"{passed}/{len(scenario.trials)} passed", *causes]
    return "; ".join(parts + ["informational"] * scenario.informational)
