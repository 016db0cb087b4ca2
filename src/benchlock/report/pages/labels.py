"""The tables of what people's labels show about the judge."""

from collections.abc import Iterator, Mapping

from benchlock.core.wording import counted, listed, percent, points
from benchlock.report.pages.numbers import fraction, grade, interval
from benchlock.report.pages.sections import Row, Section
from benchlock.report.results import Corrected, ErrorRate, Labelling, Results

_MOST_IN_BRIEF = 10


def label_sections(results: Results, in_brief: bool = False) -> list[Section]:
    if not (found := results.labels):
        return []
    names = {run.run_id: run.label for run in results.runs}
    sections = [
        _scores(found, names),
        _gaps(found, names),
        _errors(found, names),
        _disagreements(found, names, _MOST_IN_BRIEF if in_brief else None),
    ]
    return [section for section in sections if section.rows]


def _scores(found: Labelling, names: Mapping[str, str]) -> Section:
    rows = [
        {"Run": names[run.run_id], "Of": run.reading, "Labelled": str(run.labelled)}
        | (
            {
                "Judged": percent(score.judged),
                "Corrected": percent(score.value),
                "95% interval": interval(score.low, score.high),
                "To halve it": _to_halve(score),
            }
            if (score := run.corrected)
            else {"Corrected": "too few labels"}
        )
        for run in found.runs
    ]
    return Section("Corrected by labels", rows, list(_notes(found, names)))


def _notes(found: Labelling, names: Mapping[str, str]) -> Iterator[str]:
    yield (
        f"{listed(found.people)} labelled {counted(found.items, 'answer')}. The interval allows "
        "for both the choice of scenarios and the judge's errors. Labels change no headline."
    )
    every = [*(run.corrected for run in found.runs), *found.gaps]
    if any(each and each.labels_to_halve is None for each in every):
        yield "Where it says more scenarios, labels alone cannot halve the interval."
    for run in found.runs:
        name = names[run.run_id] + (f", {run.reading}" if run.reading else "")
        if run.skipped:
            yield (
                f"{name}: the sample has {counted(run.skipped, 'trial')} skipped, withheld, or new "
                "or changed since it was labelled. The score goes by the labelled ones, and its "
                "interval holds any verdict on these. `benchlock label` deals all but the withheld."
            )
        if run.outside:
            yield (
                f"{name}: these figures leave out {counted(run.outside, 'trial')} labelled in "
                "part, or after ten unlabelled in a row. `benchlock label` deals what is missing."
            )


def _to_halve(found: Corrected) -> str:
    more = found.labels_to_halve
    return "more scenarios" if more is None else counted(more, "more label")


def _gaps(found: Labelling, names: Mapping[str, str]) -> Section:
    rows = [
        {
            "Run": names[gap.a],
            "Against": names[gap.b],
            "Of": gap.reading,
            "Judged": points(gap.judged),
            "Corrected": points(gap.value),
            "95% interval": f"{points(gap.low)} to {points(gap.high)}",
            "To halve it": _to_halve(gap),
        }
        for gap in found.gaps
    ]
    return Section("Gaps corrected by labels", rows)


def _errors(found: Labelling, names: Mapping[str, str]) -> Section:
    def cell(rate: ErrorRate) -> str:
        return fraction(rate) + ("" if rate.low is None else f" ({interval(rate.low, rate.high)})")

    rows = [
        {
            "Run": names[run.run_id],
            "Of": run.reading,
            "False passes": cell(run.false_passes),
            "False failures": cell(run.false_failures),
        }
        for run in found.runs
    ]
    notes = [
        "False passes are out of the answers that people failed, and false failures out of those "
        "that they passed, each with its 95% interval."
    ]
    items = {item.item: item for run in found.runs for item in run.items}.values()
    if any(item.scale for item in items):
        notes.append("On a scale, only the top grade is a pass.")
    if shared := [item.people for item in items if len(item.people) > 1]:
        split = sum(len(set(people.values())) > 1 for people in shared)
        notes.append(
            f"People differed on {split} of the {counted(len(shared), 'answer')} that several "
            "labelled. A score takes their mean."
        )
    return Section("The judge's errors", rows, notes)


def _disagreements(found: Labelling, names: Mapping[str, str], most: int | None) -> Section:
    rows: list[Row] = [
        {
            "Run": names[run.run_id],
            "Of": run.reading,
            "Scenario": item.scenario_id + (f" (repeat {item.repeat})" if item.repeat else ""),
            "Rubric": str(item.rubric or ""),
            "Judge": grade(item.judge, item.scale),
            "People": ", ".join(
                f"{grade(value, item.scale)} ({person})" for person, value in item.people.items()
            ),
        }
        for run in found.runs
        for item in run.items
        if set(item.people.values()) != {item.judge}
    ]
    notes = ["`benchlock show SCENARIO --run RUN` gives the answer and the judge's reason."]
    if left_out := len(rows[most:]) if most else 0:
        notes.insert(0, f"The report has {left_out} more.")
    return Section("Disagreements with the judge", rows[:most], notes)
