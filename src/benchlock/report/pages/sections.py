"""A report as titled tables of plain text, for the terminal and Markdown to draw alike."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Self

from benchlock.core.wording import counted, listed, p_value, percent, points
from benchlock.report.pages.conclusions import alarms, conclusions, incomparable, verdict
from benchlock.report.pages.numbers import cost, fraction, interval, mean
from benchlock.report.results import (
    ERROR,
    PARTIAL,
    SCORED,
    Diagnostic,
    EarlierScore,
    Findings,
    Gap,
    PlanSummary,
    Results,
    RunGap,
    RunResult,
    Spend,
)
from benchlock.store.derived import FALSE_SUCCESS, SKILL_READ, SOLVED
from benchlock.store.plan import ORDER_DECIDED
from benchlock.store.runs import NO_CONDITION, PLANNED, UNPLANNED

Row = Mapping[str, str | None]

_ABOUT_GROUPS = {
    PLANNED: "Within a condition, models that share a group's letter cannot be told apart.",
    UNPLANNED: "Runs are ranked among those of the same condition, scenarios and scoring. "
    "Within a ranking, runs that share a group's letter cannot be told apart.",
}


@dataclass(frozen=True)
class Section:
    title: str
    rows: Sequence[Row]
    notes: Sequence[str] = ()

    @property
    def columns(self) -> list[str]:
        """The columns that have a cell that is not empty."""
        names = dict.fromkeys(name for row in self.rows for name in row)
        return [name for name in names if any(row.get(name) for row in self.rows)]

    @property
    def cells(self) -> list[list[str]]:
        columns = self.columns
        return [[row.get(name) or "" for name in columns] for row in self.rows]

    def opened_with(self, notes: Sequence[str]) -> Self:
        return replace(self, notes=[*notes, *self.notes])


def preface(results: Results) -> list[str]:
    if (plan := results.plan) is None:
        return ["Nothing is frozen or recorded yet."]
    amended = f", amended {counted(len(plan.amendments), 'time')}" if plan.amendments else ""
    lines = [f"Plan {plan.hash[:12]}, {plan.state}{amended}: {size(plan)}."]
    if plan.state != "draft":
        lines[0] += f" They were {before_freeze(results)}."
    return [*lines, *alarms(results), *results.caveats]


def size(plan: PlanSummary) -> str:
    if plan.subset:
        return f"{plan.scenarios:,} of the suite's scenarios"
    return counted(plan.scenarios, "scenario")


def before_freeze(results: Results) -> str:
    """How often the scenarios had been asked by then, and what that count leaves out."""
    assert results.plan
    plan, besides = results.plan, []
    if plan.reused_before_freeze:
        besides.append(f"{counted(plan.reused_before_freeze, 'run')} that only reused answers")
    if plan.forked_from:
        besides.append(f"all the runs of {plan.forked_from.experiment}, which this was forked from")
    times = f"run {counted(plan.runs_before_freeze, 'time')} before the freeze"
    return f"{times}, not counting {' and '.join(besides)}" if besides else times


def headline(results: Results) -> list[Section]:
    from benchlock.report.pages.suites import by_suite

    tables = [by_suite(board_runs(results, kind)) for kind in kinds(results)]
    boards = [
        board(results, kind).opened_with(conclusions(results, kind)) for kind in kinds(results)
    ]
    sections = [
        boards[0],
        tables[0],
        comparisons(results, results.rerun_comparisons, "Reruns against their planned runs"),
        amendments(results),
        comparisons(results, results.comparisons),
        boards[1],
        tables[1],
        comparisons(results, results.unplanned_comparisons, "Unplanned comparisons"),
        comparisons(results, results.baseline_comparisons, "Against the baselines"),
        spend(results),
    ]
    return [section for section in sections if section.rows]


def kinds(results: Results) -> list[str]:
    """Planned and unplanned, in the order in which the report shows them."""
    return sorted((PLANNED, UNPLANNED), key=lambda kind: kind != leading_kind(results))


def leading_kind(results: Results) -> str:
    """The kind to show first: unplanned, until some model has a planned trial."""
    begun = (run.kind for run in results.runs if not run.baseline and run.pending < run.trials)
    return next(begun, PLANNED if results.planned else UNPLANNED)


def board_runs(results: Results, kind: str) -> list[RunResult]:
    """In the leaderboard's order. Unplanned runs go by ranking, and unranked ones come last."""
    if kind == PLANNED:
        return results.planned
    places = {name: place for place, name in enumerate(chain(*results.rankings))}
    latest_first = results.unplanned[::-1]
    return sorted(
        latest_first,
        key=lambda run: (run.baseline, not run.is_whole, places.get(run.run_id, len(places))),
    )


def board(results: Results, kind: str) -> Section:
    return leaderboard(results, f"{kind.capitalize()} runs", board_runs(results, kind))


def leaderboard(results: Results, title: str, runs: Sequence[RunResult]) -> Section:
    troubles = [(run.label, trouble) for run in runs if (trouble := _trouble(run))]
    notes = [f"{names}: {trouble}" for names, trouble in _once(troubles)]
    if kind := next((run.kind for run in runs if run.group), None):
        notes.append(_ABOUT_GROUPS[kind])
    notes += about_scores(results, runs)
    if any(run.findings and run.findings.diagnostics for run in runs):
        notes.append("A diagnostic is a lenient reading. It never replaces the score.")
    # For a battery, these notes go under its table by suite.
    notes += scored_on([run for run in runs if not run.suites])
    form = _format_column(results, runs)
    return Section(title, [_line(run, form) for run in runs], notes)


def about_scores(results: Results, runs: Sequence[RunResult]) -> list[str]:
    """What must stand beside these scores, wherever they are shown as a table."""
    notes = []
    shown = {run.run_id for run in runs if run.rank and run.is_whole}
    apart = [run.label for run in incomparable(results, UNPLANNED) if run.run_id in shown]
    if 0 < len(apart) < len(shown):
        notes.append(
            f"{listed(apart)} had other scenarios, labels or rules, and cannot be compared with "
            "the runs above."
        )
    if against := listed(sorted({run.against for run in runs if run.against})):
        notes.append(
            f"A score is the win rate against {against}. A tie counts one half, and so does a "
            "pair whose order decided: the judge said otherwise once the two had changed places. "
            "Only a win in both orders has passed."
        )
    elif any(run.findings and run.findings.graded for run in runs):
        notes.append("A score is the mean of values from 0 to 1. Only a value of 1 has passed.")
    notes += (
        f"{run.label}: scored by majority vote. A single sample scores {percent(single)}."
        for run in runs
        if run.findings and (single := run.findings.single_sample) is not None
    )
    return notes


def scored_on(runs: Sequence[RunResult]) -> Iterator[str]:
    """A line for each suite. Where runs differ in it, a line for each setup, with their names."""
    labels: dict[str, dict[str, list[str]]] = {}
    models = [run for run in runs if not run.baseline]
    for run in [run for run in models if run.is_whole] or models:
        for suite, setup in run.scored_on:
            labels.setdefault(suite, {}).setdefault(setup, []).append(run.label)
    for suite, setups in labels.items():
        for setup, names in setups.items():
            yield f"{suite}{f', for {listed(names)}' * (len(setups) > 1)}: {setup}."


def _once(troubles: Sequence[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """Groups the runs that had the same trouble, so that it is printed once."""
    for trouble in dict.fromkeys(text for _, text in troubles):
        yield listed([name for name, text in troubles if text == trouble]), trouble


def _format_column(results: Results, runs: Sequence[RunResult]) -> str | None:
    """With no schema, the count is of interest only where a reply could not be read."""
    if results.plan and results.plan.has_schema:
        return "Valid schema"
    counts = (run.findings and run.findings.valid_schema for run in runs if not run.baseline)
    return "Readable" if any(each and each.count < each.of for each in counts) else None


def _line(run: RunResult, format_column: str | None) -> Row:
    scored = run.status == SCORED
    amended = " (amended)" if run.findings and run.findings.earlier else ""
    is_reference = run.model == run.against
    judged = " (reference)" if is_reference else " (judged)" * bool(run.judge)
    return {
        "Rank": str(run.rank) if run.group and run.kind == UNPLANNED else None,
        "Model": f"{run.model} (baseline)" if run.baseline else run.model,
        "Condition": None if run.condition == NO_CONDITION else run.condition,
        "Run": run.tag,
        "Why": ": ".join(filter(None, [run.why_unplanned, run.reason])),
        "Score": percent(run.score) + judged + amended if scored else run.status.capitalize(),
        "95% interval": (run.no_interval or interval(run.low, run.high)) if scored else None,
        "Passed": f"{run.passed}/{run.answered}" if scored and not is_reference else None,
        "Group": run.group,
        "Lost": str(run.lost or ""),
        "Bounds": interval(*run.bounds) if run.bounds else None,
        **(_beside_score(run.findings, format_column) if run.findings else {}),
    }


def _beside_score(found: Findings, format_column: str | None) -> Row:
    boasts = found.measures.get(FALSE_SUCCESS)
    return {
        **({format_column: fraction(found.valid_schema)} if format_column else {}),
        "Both of a pair": fraction(found.pairs),
        "Cut off": str(found.cut_off or ""),
        "Solved": mean(solved) if (solved := found.measures.get(SOLVED)) else None,
        "False success": mean(boasts) if boasts else None,
        "Skill read": mean(read) if (read := found.measures.get(SKILL_READ)) else None,
        "Order decided": mean(order) if (order := found.measures.get(ORDER_DECIDED)) else None,
        **{
            diagnostic_title(name, each): _lenient(each) for name, each in found.diagnostics.items()
        },
    }


def diagnostic_title(name: str, reading: Diagnostic) -> str:
    return f"{name} ({'post hoc ' * reading.post_hoc}{'judged ' * bool(reading.judge)}diagnostic)"


def _lenient(reading: Diagnostic) -> str:
    return fraction(reading) if reading.score is None else percent(reading.score)


def _trouble(run: RunResult) -> str | None:
    parts = []
    if run.lost:
        verdict = "past" if run.status == ERROR and run.lost > run.loss_limit else "within"
        parts.append(
            f"{run.lost} of {run.trials} trials lost, {verdict} the limit of {run.loss_limit}"
        )
    if run.pending and run.status != PARTIAL:
        parts.append(
            f"{run.pending} of {run.trials} trials pending" if run.segments else "not run yet"
        )
    return "; ".join(filter(None, [*parts, run.causes or run.cause])) or None


def amendments(results: Results) -> Section:
    made = results.plan.amendments if results.plan else []
    notes = [
        f"Amendment {each.number}, {each.at[:10]}: {each.reason} ({listed(each.changes, 5, '; ')})"
        for each in made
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
            "Run": run.label,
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


def comparisons(
    results: Results, gaps: Sequence[RunGap], title: str = "Paired comparisons"
) -> Section:
    runs = results.by_id
    rows = [
        {
            "Run": runs[gap.a].label,
            "Against": runs[gap.b].label,
            **gap_cells(gap),
            "Holm p": p_value(gap.p_holm),
            "Verdict": verdict(gap),
            "Note": "; ".join(
                ["unplanned"] * gap.unplanned + ["under 3 repeats"] * gap.few_repeats
            ),
        }
        for gap in gaps
    ]
    return Section(title, rows)


def gap_cells(gap: Gap) -> Row:
    return {
        "Difference": points(gap.difference),
        "95% interval": gap.reason or f"{points(gap.low)} to {points(gap.high)}",
        "Better on": str(gap.wins),
        "Worse on": str(gap.losses),
        "Of": str(gap.scenarios),
        "p": p_value(gap.p),
    }


def spend(results: Results) -> Section:
    def row(name: str, spent: Spend) -> Row:
        tokens = {"Tokens in": spent.input_tokens, "Tokens out": spent.output_tokens}
        counts = {title: None if count is None else f"{count:,}" for title, count in tokens.items()}
        return {"Run": name, "Calls": f"{spent.calls:,}", **counts, "Cost": cost(spent)}

    rows = []
    for run in (run for run in results.runs if run.spend.calls):
        rows.append(row(run.label, run.spend))
        rows += (row(f"of which {name}", part) for name, part in (run.spend.used or {}).items())
    rows += [row(f"{each.model} (judge)", each.spend) for each in results.judges]
    totals = {
        "planned": "All planned",
        "unplanned": "All unplanned",
        "judges": "All judges",
        "total": "Total",
    }
    rows += [row(totals[kind], spent) for kind, spent in results.spend.items()]
    elsewhere = [
        {**row(f"{run.label}, spent elsewhere", run.spend), "Calls": None}
        for run in results.runs
        if not run.spend.calls and (run.spend.cost_usd or run.spend.output_tokens)
    ]
    return Section("Calls and cost", [*(rows if results.spend["total"].calls else ()), *elsewhere])
