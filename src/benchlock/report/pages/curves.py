"""A curve as a table in the order of its number, with the rises and falls that are real."""

from collections.abc import Iterator

from benchlock.core.wording import p_value, percent, points
from benchlock.report.comparisons import is_significant
from benchlock.report.pages.numbers import interval
from benchlock.report.pages.sections import Row, Section
from benchlock.report.results import Curve, Line, Point, Results, RunGap, RunResult
from benchlock.store.runs import PLANNED

_ABOUT = (
    "A change is from the score before it. It is a rise or a fall where the paired test says so, "
    "after Holm's correction within the line."
)


def curve_sections(results: Results, by_suite: bool = True) -> list[Section]:
    return [curve_section(results, each) for each in results.curves if by_suite or not each.suite]


def curve_section(results: Results, curve: Curve) -> Section:
    runs = results.by_id
    rows = [
        {f"At {curve.axis}": _number(point.x), **_cells(curve, point, runs[point.run_id])}
        for line in curve.lines
        for point in line.points
    ]
    said = [" ".join(_said(curve, line)) for line in curve.lines]
    score = f"Score on {curve.suite}" if curve.suite else "Score"
    return Section(f"{score} by {curve.axis}, {curve.kind} runs", rows, [*said, _ABOUT])


def direction(gap: RunGap | None) -> str | None:
    if not (gap and is_significant(gap)):
        return None
    return "rise" if (gap.difference or 0) > 0 else "fall"


def _cells(curve: Curve, point: Point, run: RunResult) -> Row:
    gap, score = point.change, percent(point.score) + " (judged)" * bool(run.judge_on(curve.suite))
    return {
        "Run": run.label,
        "Score": score if point.score is not None else run.status.capitalize(),
        "95% interval": interval(point.low, point.high),
        "Change": f"{points(gap.difference)} {direction(gap) or ''}".strip() if gap else None,
        "Holm p": p_value(gap.p_holm) if gap else None,
        **({} if curve.suite else {"Lost": str(run.lost or ""), "Cut off": str(run.cut_off or "")}),
        "Kind": PLANNED if run.kind != curve.kind else None,
    }


def _said(curve: Curve, line: Line) -> Iterator[str]:
    at = {point.run_id: _number(point.x) for point in line.points}
    changes = [point.change for point in line.points if point.change]
    yield from [f"{line.name}:"] * bool(line.name)
    for way in ("rise", "fall"):
        if spans := [f"{at[gap.b]} to {at[gap.a]}" for gap in changes if direction(gap) == way]:
            yield f"The score {way}s from {curve.axis} {', and from '.join(spans)}."
    if all(gap.p is None for gap in changes):
        yield "There is too little to test."
    elif not any(map(direction, changes)):
        yield "No run can be told apart from the one before it."
    if (gap := line.overall) and gap.p is not None:
        moves = f"it {way}s" if (way := direction(gap) or "") else "no change is shown"
        yield f"From {at[gap.b]} to {at[gap.a]} as a whole, {moves} ({points(gap.difference)})."
    if missing := [_number(point.x) for point in line.points if point.score is None]:
        yield f"There is no score at {', '.join(missing)}."


def _number(x: float) -> str:
    return f"{x:,.15g}"
