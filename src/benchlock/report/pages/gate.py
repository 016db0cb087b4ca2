"""What the gate found, as tables and as test cases."""

from collections.abc import Iterator, Mapping

from benchlock.core.wording import listed
from benchlock.report.changes import Changes
from benchlock.report.gate import Decision, GatedRun, GatedScenario, GateReport, Ruling
from benchlock.report.pages.junit import Case, Outcome
from benchlock.report.pages.sections import Row, Section
from benchlock.report.pages.trial import verdict

_OUTCOMES: Mapping[Decision, Outcome] = {
    Decision.WARNING: "skipped",
    Decision.UNDECIDED: "error",
    Decision.FAILED: "failure",
}
# GitHub drops a job's summary that is over 1 MiB.
_MOST_ROWS = 50


def gate_sections(report: GateReport) -> list[Section]:
    rules = [
        {"Run": run.label, "Rule": each.rule, "Result": each.decision, "Why": _why(run, each)}
        for run in report.runs
        for each in run.rulings
    ]
    troubles = [row for run in report.runs for row in _troubles(run)]
    more = len(troubles) - _MOST_ROWS
    rest = [f"And {more} more, which `benchlock show` lists."] * (more > 0)
    apart = sorted({each.id for run in report.runs for each in run.scenarios if each.informational})
    uncounted = [f"No rule counts the informational tasks: {listed(apart)}."] if apart else []
    sections = [
        Section("Rules", rules, [*uncounted, *report.notes]),
        *(changes_section(run.label, each) for run in report.runs for each in run.changes),
        Section("Scenarios that did not pass", troubles[:_MOST_ROWS], rest),
    ]
    return [section for section in sections if section.rows]


def _why(run: GatedRun, ruling: Ruling) -> str:
    return ruling.reason + f"; {run.cut_off} cut off" * bool(run.cut_off)


def changes_section(label: str, changes: Changes) -> Section:
    kinds = {
        "new failures": changes.new_failures,
        "perhaps new failures": changes.undecided,
        "fixed": changes.fixed,
        "reworded": changes.reworded,
        "label, checks or setup changed": changes.redefined,
        "added": changes.added,
        "removed": changes.removed,
    }
    rows = [
        {"Change": kind, "Count": str(len(ids)), "Scenarios": listed(ids, _MOST_ROWS)}
        for kind, ids in kinds.items()
        if ids or kind == "new failures"
    ]
    return Section(f"{label}, since {changes.since}", rows)


def _troubles(run: GatedRun) -> Iterator[Row]:
    """The table is cut short, so those that matter most come first."""
    new = _new_failures(run)
    for each in sorted(run.scenarios, key=lambda each: (each.informational, each.id not in new)):
        if each.trials:
            yield {"Run": run.label, "Scenario": each.id, "Result": _summary(each, each.id in new)}


def _new_failures(run: GatedRun) -> set[str]:
    return {name for changes in run.changes for name in changes.new_failures}


def gate_cases(report: GateReport) -> dict[str, list[Case]]:
    return {run.label: list(_cases(run)) for run in report.runs}


def _cases(run: GatedRun) -> Iterator[Case]:
    for ruling in run.rulings:
        yield Case(f"gate: {ruling.rule}", _OUTCOMES.get(ruling.decision), _why(run, ruling))
    new = _new_failures(run)
    for scenario in run.scenarios:
        if not scenario.trials:
            yield Case(scenario.id)
            continue
        failed = any(trial.passed is False for trial in scenario.trials)
        outcome: Outcome = "skipped" if scenario.informational else "failure" if failed else "error"
        lines = (line for each in scenario.trials for line in verdict(each, failures_only=True))
        yield Case(scenario.id, outcome, _summary(scenario, scenario.id in new), "\n".join(lines))


def _summary(scenario: GatedScenario, is_new: bool) -> str:
    passed = sum(trial.passed is True for trial in scenario.trials)
    causes = dict.fromkeys(
        f"{trial.outcome}: {trial.cause}" if trial.cause else trial.outcome
        for trial in scenario.trials
        if not trial.passed
    )
    parts = [f"{passed}/{len(scenario.trials)} passed", *causes]
    return "; ".join(parts + ["new failure"] * is_new + ["informational"] * scenario.informational)
