"""A report as titled tables of plain text, for the terminal and Markdown to draw alike."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from benchlock.analysis.results import (
    ERROR,
    SCORED,
    Diagnostic,
    EarlierScore,
    Findings,
    Gap,
    Results,
    RunGap,
    RunResult,
    Spend,
    named,
)
from benchlock.report.numbers import cost, fraction, interval, mean
from benchlock.store.derived import FALSE_SUCCESS
from benchlock.store.runs import NO_CONDITION
from benchlock.wording import counted, listed, p_value, percent, points

Row = Mapping[str, str | None]


@dataclass(frozen=True)
class Section:
    title: str
    rows: Sequence[Row]
    notes: Sequence[str] = ()

    @property
    def columns(self) -> list[str]:
        """Those with anything to show."""
        names = dict.fromkeys(name for row in self.rows for name in row)
        return [name for name in names if any(row.get(name) for row in self.rows)]

    @property
    def cells(self) -> list[list[str]]:
        columns = self.columns
        return [[row.get(name) or "" for name in columns] for row in self.rows]


def preface(results: Results) -> list[str]:
    if (plan := results.plan) is None:
        return ["Nothing is frozen or recorded yet."]
    amended = f", amended {counted(len(plan.amendments), 'time')}" if plan.amendments else ""
    lines = [
        f"Plan {plan.hash[:12]}, {plan.state}{amended}: {counted(plan.scenarios, 'scenario')}."
    ]
    if plan.state != "draft":
        lines[0] += f" They were run {counted(plan.runs_before_freeze, 'time')} before the freeze."
    return lines + results.caveats


def headline(results: Results) -> list[Section]:
    sections = [
        leaderboard("Planned runs", results.planned),
        _amendments(results),
        comparisons(results, results.comparisons),
        leaderboard("Unplanned runs", results.unplanned),
        _spend(results),
    ]
    return [section for section in sections if section.rows]


def leaderboard(title: str, runs: Sequence[RunResult]) -> Section:
    notes = [f"{run.label}: {trouble}" for run in runs if (trouble := _trouble(run))]
    if any(run.group for run in runs):
        notes.append("Within a condition, models that share a group's letter cannot be told apart.")
    if any(run.findings and run.findings.graded for run in runs):
        notes.append("A score is the mean of values from 0 to 1. Only a value of 1 has passed.")
    if any(run.findings and run.findings.diagnostics for run in runs):
        notes.append("A diagnostic is a lenient reading. It never replaces the score.")
    return Section(title, [_line(run) for run in runs], notes)


def _line(run: RunResult) -> Row:
    scored = run.status == SCORED
    amended = " (amended)" if run.findings and run.findings.earlier else ""
    return {
        "Model": f"{run.model} (baseline)" if run.baseline else run.model,
        "Condition": None if run.condition == NO_CONDITION else run.condition,
        "Why": ": ".join(filter(None, [run.why_unplanned, run.reason])),
        "Score": percent(run.score) + amended if scored else run.status.capitalize(),
        "95% interval": (run.no_interval or interval(run.low, run.high)) if scored else None,
        "Passed": f"{run.passed}/{run.answered}" if scored else None,
        "Group": run.group,
        "Lost": str(run.lost or ""),
        "Bounds": interval(*run.bounds) if run.bounds else None,
        **(_beside_score(run.findings) if run.findings else {}),
    }


def _beside_score(found: Findings) -> Row:
    boasts = found.measures.get(FALSE_SUCCESS)
    return {
        "Valid schema": fraction(found.valid_schema),
        "Both of a pair": fraction(found.pairs),
        "Cut off": str(found.cut_off or ""),
        "False success": mean(boasts) if boasts else None,
        **{
            f"{name} ({'post hoc ' * each.post_hoc}diagnostic)": _lenient(each)
            for name, each in found.diagnostics.items()
        },
    }


def _lenient(reading: Diagnostic) -> str:
    return fraction(reading) if reading.score is None else percent(reading.score)


def _trouble(run: RunResult) -> str | None:
    parts = []
    if run.lost:
        verdict = "past" if run.status == ERROR and run.lost > run.loss_limit else "within"
        parts.append(
            f"{run.lost} of {run.trials} trials lost, {verdict} the limit of {run.loss_limit}"
        )
    if run.pending:
        parts.append(
            f"{run.pending} of {run.trials} trials pending" if run.segments else "not run yet"
        )
    return "; ".join(filter(None, [*parts, run.cause])) or None


def _amendments(results: Results) -> Section:
    amendments = results.plan.amendments if results.plan else []
    notes = [
        f"Amendment {each.number}, {each.at[:10]}: {each.reason} ({listed(each.changes, 5, '; ')})"
        for each in amendments
    ]
    rows = [row for run in results.runs for row in _versions(run)]
    if not rows:
        return Section("Amendments", [{"Change": note} for note in notes])
    return Section("Amendments", rows, notes)


def _versions(run: RunResult) -> Iterator[Row]:
    earlier = run.findings.earlier if run.findings else []
    later: list[EarlierScore | RunResult] = [*earlier[1:], run]
    for each, after in zip(earlier, later, strict=False):
        yield {
            "Run": named(run),
            "Amendment": str(each.version + 1),
            "Before": _score(each),
            "After": _score(after),
            "Now pass": _trials(each.now_pass),
            "Now fail": _trials(each.now_fail),
            "Now higher": _trials(each.now_higher),
            "Now lower": _trials(each.now_lower),
        }


def _score(version: EarlierScore | RunResult) -> str:
    if version.status != SCORED:
        return version.status.capitalize()
    return f"{percent(version.score)} ({version.passed}/{version.answered})"


def _trials(trials: Sequence[tuple[str, int]]) -> str:
    return listed([f"{name} (repeat {repeat})" if repeat else name for name, repeat in trials], 12)


def comparisons(results: Results, gaps: Sequence[RunGap]) -> Section:
    runs = {run.run_id: run for run in results.runs}
    rows = [
        {
            "Run": named(runs[gap.a]),
            "Against": named(runs[gap.b]),
            **gap_cells(gap),
            "Holm p": p_value(gap.p_holm),
            "Note": "; ".join(
                ["unplanned"] * gap.unplanned + ["under 3 repeats"] * gap.few_repeats
            ),
        }
        for gap in gaps
    ]
    return Section("Paired comparisons", rows)


def gap_cells(gap: Gap) -> Row:
    return {
        "Difference": points(gap.difference),
        "95% interval": gap.reason or f"{points(gap.low)} to {points(gap.high)}",
        "Better on": str(gap.wins),
        "Worse on": str(gap.losses),
        "Of": str(gap.scenarios),
        "p": p_value(gap.p),
    }


def _spend(results: Results) -> Section:
    def row(name: str, spend: Spend) -> Row:
        tokens = {"Tokens in": spend.input_tokens, "Tokens out": spend.output_tokens}
        counts = {title: None if count is None else f"{count:,}" for title, count in tokens.items()}
        return {"Run": name, "Calls": f"{spend.calls:,}", **counts, "Cost": cost(spend)}

    rows = [row(named(run), run.spend) for run in results.runs if run.spend.calls]
    totals = {"planned": "All planned", "unplanned": "All unplanned", "total": "Total"}
    rows += [row(totals[kind], spend) for kind, spend in results.spend.items()]
    return Section("Calls and cost", rows)
