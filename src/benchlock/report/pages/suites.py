"""A battery's table: models by suites, with the mean."""

from collections.abc import Iterator, Sequence

from benchlock.core.wording import listed, percent
from benchlock.report.pages.numbers import interval
from benchlock.report.pages.sections import Row, Section, scored_on
from benchlock.report.results import PARTIAL, RunResult
from benchlock.store.run_names import grouped

_ABOUT_LETTERS = (
    "In a column, runs of one ranking that share no letter really differ. "
    "The tests are paired, and corrected for their number."
)
_IN_LEADERBOARD = ("95% interval", "Lost", "Cut off")


def by_suite(runs: Sequence[RunResult]) -> Section:
    """The table of runs by suites. It has no rows unless the experiment is a battery."""
    runs = [run for run in runs if run.suites and (run.segments or run.baseline)]
    blank: Row = {each.suite: None for run in runs for each in run.suites}
    rows = [{"Model": _name(run), **blank, **_cells(run)} for run in runs]
    title = f"{runs[0].kind.capitalize()} runs by suite" if runs else ""
    return Section(title, rows, list(_notes(runs)))


def in_strips(section: Section, width: int) -> Iterator[Section]:
    """As several tables where one would be too wide, each with the runs' names."""
    if not section.rows:
        return
    first, *others = (name for name in section.columns if name not in _IN_LEADERBOARD)
    widths = {
        name: 2 + max(len(name), *(len(row.get(name) or "") for row in section.rows))
        for name in section.columns
    }
    strips: list[list[str]] = []
    for name in others:
        if not strips or sum(widths[each] for each in (*strips[-1], name)) > width + 2:
            strips.append([first])
        strips[-1].append(name)
    for strip in strips:
        rows = [{name: row.get(name) for name in strip} for row in section.rows]
        title = section.title + ", continued" * (strip is not strips[0])
        yield Section(title, rows, section.notes if strip is strips[-1] else ())


def _name(run: RunResult) -> str:
    return f"{run.model} (baseline)" if run.baseline else run.label


def _cells(run: RunResult) -> Row:
    is_amended = bool(run.findings and run.findings.earlier)
    # As in the leaderboard, a baseline is marked only if an amendment moved it.
    may_mark = is_amended or not run.baseline
    cells = {
        each.suite: _cell(each.score, each.group, each.judge, each.amended and may_mark)
        for each in run.suites
    }
    no_mean = None if run.status == PARTIAL else run.status.capitalize()
    return cells | {
        "Mean": _cell(run.score, run.group, run.judge, is_amended) or no_mean,
        "95% interval": interval(run.low, run.high),
        "Lost": str(run.lost or ""),
        "Cut off": str(run.cut_off or ""),
    }


def _cell(score: float | None, group: str | None, judge: str | None, amended: bool) -> str | None:
    if score is None:
        return None
    marks = [group, judge and "(judged)", "(amended)" * amended]
    return " ".join(filter(None, [percent(score), *marks]))


def _notes(runs: Sequence[RunResult]) -> Iterator[str]:
    yield from scored_on(runs)
    if any(run.status == PARTIAL for run in runs):
        yield "A row that lacks a suite has no mean."
    if any(run.group for run in runs):
        yield _ABOUT_LETTERS
    ranked = (run for run in runs if run.rank)
    weighings = grouped(ranked, lambda run: tuple((one.suite, one.weight) for one in run.suites))
    for alike in weighings:
        if len({each.weight for each in alike[0].suites}) > 1:
            whose = f", for {listed([run.label for run in alike])}" * (len(weighings) > 1)
            shares = ", ".join(f"{each.suite} {percent(each.weight)}" for each in alike[0].suites)
            yield f"The mean is weighted{whose}: {shares}."
