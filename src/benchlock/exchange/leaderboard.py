"""The leaderboard for a paper: as a figure, and as a LaTeX table."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from benchlock.core.errors import BenchlockError
from benchlock.core.escaping import printable
from benchlock.core.files import write_file
from benchlock.core.wording import listed
from benchlock.pipeline.rebuild import derived
from benchlock.report.pages.latex import latex_table
from benchlock.report.pages.sections import (
    Row,
    about_scores,
    board,
    board_runs,
    leaderboard,
    leading_kind,
    scored_on,
    size,
)
from benchlock.report.pages.suites import by_suite
from benchlock.report.results import Curve, Results, RunResult
from benchlock.store.runs import PLANNED, UNPLANNED
from benchlock.store.store import Store

_FIGURES = ("svg", "pdf", "png")
_TROUBLES = ("Lost", "Cut off")
_COLUMNS = (
    "Rank",
    "Model",
    "Condition",
    "Run",
    "Score",
    "95% interval",
    "Passed",
    "Group",
    *_TROUBLES,
)


def export_figure(
    store: Store, path: Path, unplanned: bool, as_curve: bool | None, suite: str | None
) -> None:
    """Unless `as_curve` says which, it draws the curve if no model's run would be left off it."""
    if (form := path.suffix.lower().removeprefix(".")) not in _FIGURES:
        raise BenchlockError(f"--out: {path.name} must end in .svg, .pdf or .png")
    if suite and as_curve is False:
        raise BenchlockError("--suite chooses a curve, so it cannot go with --no-curve")
    try:
        from benchlock.report.pages.figure import draw_curve, draw_figure
    except ModuleNotFoundError:
        raise BenchlockError("a figure needs matplotlib: install benchlock[figures]") from None
    results, kind = _chosen(store, unplanned)
    runs = board_runs(results, kind)
    label = printable(f"{_measure(runs, suite)}, with its 95% interval")
    if curve := _curve(results, kind, True if suite else as_curve, suite):
        title = ", ".join(filter(None, [results.experiment, suite, f"{curve.kind} runs"]))
        write_file(path, draw_curve(curve, printable(title), label, form))
        return
    rows = zip(runs, board(results, kind).rows, strict=True)
    lines = [(run, run.label + " (baseline)" * run.baseline, _beside(row)) for run, row in rows]
    if any(run.group for run in runs):
        label += f"\n{_about_groups(results, kind)}"
    write_file(path, draw_figure(lines, f"{results.experiment}, {kind} runs", label, form))


def export_latex(store: Store, unplanned: bool) -> str:
    results, kind = _chosen(store, unplanned)
    runs, label = board_runs(results, kind), results.experiment
    caption = [f"{kind.capitalize()} runs of {results.experiment}."]
    if plan := results.plan:
        caption.append(f"Plan {plan.hash[:12]} has {size(plan)}.")
        caption += (
            f"Amendment {each.number}: {each.reason.rstrip('.')}." for each in plan.amendments
        )
    if not (suites := by_suite(runs)).rows:
        return _board_table(results, kind, runs, caption, label)
    caption += _about(results, [run for run in runs if run.suites])
    tables = [latex_table(suites, " ".join([*caption, *suites.notes]), label)]
    # An override may ask a single suite, whose run has no row in a table by suites.
    if singles := [run for run in runs if not run.suites]:
        caption = [f"{kind.capitalize()} runs of {label} on a single suite."]
        tables.append(_board_table(results, kind, singles, caption, f"{label}-single"))
    return "\n".join(tables)


def _board_table(
    results: Results, kind: str, runs: Sequence[RunResult], caption: Sequence[str], label: str
) -> str:
    section = leaderboard(results, "", runs)
    rows = [{name: row.get(name) for name in _COLUMNS} for row in section.rows]
    groups = [_about_groups(results, kind)] * any(run.group for run in runs)
    words = " ".join([*caption, *_about(results, runs), *scored_on(runs), *groups])
    return latex_table(replace(section, rows=rows), words, label)


def _about(results: Results, runs: Sequence[RunResult]) -> list[str]:
    """Runs are told apart from those that lead their own table."""
    ids = {run.run_id for run in runs}
    rankings = [each for each in results.rankings if ids.intersection(each)]
    return about_scores(results.model_copy(update={"rankings": rankings}), runs)


def _measure(runs: Sequence[RunResult], suite: str | None) -> str:
    if all(run.against for run in runs):
        return f"Judged win rate against {listed(sorted({str(run.against) for run in runs}))}"
    name = "Judged score" if any(run.judge_on(suite) for run in runs) else "Score"
    is_voted = any(run.findings and run.findings.single_sample is not None for run in runs)
    return name + " by majority vote" * is_voted


def _chosen(store: Store, unplanned: bool) -> tuple[Results, str]:
    _, results = derived(store)
    kind = UNPLANNED if unplanned else leading_kind(results)
    if not any(run.segments for run in board_runs(results, kind)):
        raise BenchlockError(
            f"{store.experiment} has no {kind} run yet: `benchlock run` or `import` makes one"
        )
    return results, kind


def _curve(results: Results, kind: str, is_wanted: bool | None, suite: str | None) -> Curve | None:
    if (
        suite
        and results.curves
        and suite not in (suites := {each.suite for each in results.curves})
    ):
        known = listed(sorted(filter(None, suites))) or "none, as it is no battery"
        raise BenchlockError(f"--suite: {suite!r} is not among this experiment's suites: {known}")
    # A sweep's curve is of unplanned runs, though its one planned run leads the report.
    for curve in (
        each for each in results.curves if kind in (PLANNED, each.kind) and each.suite == suite
    ):
        drawn = {point.run_id for line in curve.lines for point in line.points}
        models = {run.run_id for run in board_runs(results, kind) if not run.baseline}
        if is_wanted or (is_wanted is None and models <= drawn):
            return curve
    if is_wanted:
        raise BenchlockError(
            f"there is no curve, as no single number sets the runs of {results.experiment} apart. "
            "Give each model one, as in `revision: step-100`, and record it with `benchlock amend`"
        )
    return None


def _beside(row: Row) -> str:
    troubles = ", ".join(f"{row[name]} {name.lower()}" for name in _TROUBLES if row.get(name))
    return "  ".join(filter(None, [row["Score"], row["Group"], troubles and f"({troubles})"]))


def _about_groups(results: Results, kind: str) -> str:
    kinds = {run.run_id: run.kind for run in results.runs}
    is_several = sum(kinds[ids[0]] == kind for ids in results.rankings) > 1
    within = "Within a condition, runs" if kind == PLANNED else "Within a ranking, runs"
    return f"{within if is_several else 'Runs'} that share a letter cannot be told apart."
