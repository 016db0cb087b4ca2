"""The results as a command ends with them: the leaderboard and what follows from it."""

from collections.abc import Iterator
from dataclasses import replace

from rich.cells import cell_len, set_cell_size

from benchlock.core.wording import counted, listed, percent, points
from benchlock.report.pages.conclusions import conclusions, verdict
from benchlock.report.pages.curves import curve_sections
from benchlock.report.pages.labels import label_sections
from benchlock.report.pages.metrics import metrics_table
from benchlock.report.pages.numbers import cost, interval
from benchlock.report.pages.sections import (
    Row,
    Section,
    amendments,
    board_runs,
    diagnostic_title,
    kinds,
    leaderboard,
    leading_kind,
)
from benchlock.report.pages.suites import by_suite, in_strips
from benchlock.report.rankings import MOST_UNPLANNED
from benchlock.report.results import Results, RunResult
from benchlock.store.plan import suite_of
from benchlock.store.runs import PLANNED
from benchlock.store.store import REPORT_FILE

WIDTH = 80

_GAP = 2
_SHORTEST_REASON = 12
_ALWAYS = ("Rank", "Model", "Condition", "Run", "Score", "95% interval", "Passed", "Group", "Lost")
# What is left of the width goes to these first, and then to the others in their order.
_WANTED = ("Cut off", "Solved", "False success", "Why", "Bounds")
# A column of these that does not fit is printed as a sentence under the table.
_IN_WORDS = {
    "Cut off": "{run}: {cell} cut off.",
    "False success": "False success in {cell} trials of {run}.",
    "Skill read": "{run}: a skill was read in {cell} trials.",
    "Order decided": "{run}: the order decided {cell} pairs.",
}
_UNPLANNED_BESIDE_A_PLAN = 5
_RUNS_WITH_METRICS = 4


def brief(results: Results) -> Iterator[Section]:
    said: list[str] = []
    for place, kind in enumerate(kinds(results)):
        if (section := _board(results, kind, leads=place == 0)).rows:
            yield replace(section, notes=[note for note in section.notes if note not in said])
            said += section.notes
            yield from in_strips(by_suite(_shown(results, kind, leads=place == 0)), WIDTH)
    yield from label_sections(results, in_brief=True)
    yield from curve_sections(results, by_suite=False)
    models = [run for run in board_runs(results, leading_kind(results)) if not run.baseline]
    if (metrics := metrics_table(models[:_RUNS_WITH_METRICS])).rows:
        yield metrics
    if (changes := amendments(results)).rows:
        yield changes


def closing(results: Results) -> Iterator[str]:
    if (total := results.spend["total"]).calls:
        yield f"Spent in all: {counted(total.calls, 'call')}, {cost(total, 'cost unknown')}."
    if used := {name: each.calls for name, each in (total.used or {}).items() if each.calls}:
        parts = listed([f"{name} {calls:,}" for name, calls in used.items()])
        yield (
            f"Of that, to used models: {counted(sum(used.values()), 'call')} ({parts}). "
            "Each call of an application's own function counts in the total too."
        )
    if (judging := results.spend.get("judges")) and judging.calls:
        spent = cost(judging, "cost unknown")
        yield f"Of that, on judges: {counted(judging.calls, 'call')}, {spent}."
    yield f"More: data/{results.experiment}/{REPORT_FILE}, or `benchlock view`."


def _shown(results: Results, kind: str, leads: bool) -> list[RunResult]:
    every = board_runs(results, kind)
    most = MOST_UNPLANNED if leads else _UNPLANNED_BESIDE_A_PLAN
    return every if kind == PLANNED else _latest(results, every, most)


def _board(results: Results, kind: str, leads: bool) -> Section:
    every, runs = board_runs(results, kind), _shown(results, kind, leads)
    whole = leaderboard(results, f"{kind.capitalize()} runs", runs)
    section = replace(whole, rows=_fitted(whole))
    readings = list(_hidden_diagnostics(runs, section))
    notes = [*readings, *(note for note in section.notes if readings or _applies(note, section))]
    if "Bounds" not in section.columns:
        notes += (
            f"{run.label}: {interval(*run.bounds)}, had its lost trials all failed or all passed."
            for run in runs
            if run.bounds
        )
    notes += (
        sentence.format(run=run.label, cell=cell)
        for column, sentence in _IN_WORDS.items()
        if column not in section.columns
        for run, row in zip(runs, whole.rows, strict=True)
        if (cell := row.get(column))
    )
    notes += _hidden_reasons(runs, whole, section)
    if left_out := len(every) - len(runs):
        notes.append(f"Not shown: {counted(left_out, 'earlier run')}.")
    if verdicts := _rerun_verdicts(results, runs):
        notes.insert(0, f"Against the planned run: {verdicts}.")
    return replace(section, notes=notes).opened_with(conclusions(results, kind) * leads)


def _rerun_verdicts(results: Results, runs: list[RunResult]) -> str:
    labels = {run.run_id: run.label for run in runs}
    return "; ".join(
        f"{labels[gap.a]} {points(gap.difference)}, {verdict(gap)}"
        for gap in results.rerun_comparisons
        if gap.a in labels
    )


def _hidden_reasons(runs: list[RunResult], whole: Section, shown: Section) -> Iterator[str]:
    """Why runs are unplanned, where neither the table nor the run's tag says it."""
    labels: dict[str, list[str]] = {}
    for run, row, cut in zip(runs, whole.rows, shown.rows, strict=True):
        why = row["Why"]
        if why and why != cut.get("Why") and why not in (run.tag or "") and not run.baseline:
            labels.setdefault(why, []).append(run.label)
    return (f"{listed(each)}: {why}." for why, each in labels.items())


def _hidden_diagnostics(runs: list[RunResult], section: Section) -> Iterator[str]:
    """A line for each diagnostic that has no room as a column, where it differs from a score."""
    moved: dict[str, list[tuple[float, str]]] = {}
    for run in (each for each in runs if not each.baseline):
        scores = {each.suite: each.score for each in run.suites}
        for name, reading in run.findings.diagnostics.items() if run.findings else ():
            title, score = diagnostic_title(name, reading), scores.get(suite_of(name), run.score)
            if title in section.columns or score is None or not reading.of:
                continue
            value = reading.count / reading.of if reading.score is None else reading.score
            if percent(value) != percent(score):
                said = f"{run.label} {percent(value)} (scored {percent(score)})"
                moved.setdefault(title, []).append((abs(value - score), said))
    for title, each in moved.items():
        yield f"{title}: {listed([said for _, said in sorted(each, reverse=True)])}."


def _latest(results: Results, runs: list[RunResult], most: int) -> list[RunResult]:
    """The `most` latest unplanned runs and each baseline's latest, in the order of `runs`."""
    latest = [run.run_id for run in results.unplanned if not run.baseline][-most:]
    baselines = {run.model: run.run_id for run in results.unplanned if run.baseline}
    return [run for run in runs if run.run_id in (*latest, *baselines.values())]


def _applies(note: str, section: Section) -> bool:
    has_diagnostic = any(name.endswith("diagnostic)") for name in section.columns)
    return has_diagnostic or not note.startswith("A diagnostic is")


def _fitted(section: Section) -> list[Row]:
    """The rows, less the columns that there is no room for."""
    widths = {
        name: _GAP + max(map(cell_len, [name, *(row.get(name) or "" for row in section.rows)]))
        for name in section.columns
    }
    kept = [name for name in widths if name in _ALWAYS]
    for name in sorted(widths.keys() - set(kept), key=[*_WANTED, *widths].index):
        room = WIDTH + _GAP - sum(widths[each] for each in kept)
        if widths[name] <= room or (name == "Why" and room >= _SHORTEST_REASON):
            widths[name] = min(widths[name], room)
            kept.append(name)
    return [
        {name: _cut(row.get(name) or "", widths[name] - _GAP) for name in widths if name in kept}
        for row in section.rows
    ]


def _cut(text: str, width: int) -> str:
    return text if cell_len(text) <= width else set_cell_size(text, width - 1) + "…"
