"""The sections of a report that explain its leaderboard."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from benchlock.core.wording import listed, percent
from benchlock.report.pages.metrics import metrics_table
from benchlock.report.pages.numbers import fraction, mean
from benchlock.report.pages.sections import Row, Section, board_runs, gap_cells, leading_kind
from benchlock.report.results import Findings, Results, RunResult

Scored = Mapping[str, Findings]


def diagnosis(results: Results) -> list[Section]:
    """Why trials failed, short enough for a terminal."""
    scored = _scored(results.runs)
    sections = [
        metrics_table(results.runs),
        *(
            _by_run(f"Measures: {group}" if group else "Measures", scored, partial(_means, group))
            for group in sorted(
                {_group(name) for each in scored.values() for name in each.measures}
            )
        ),
        _by_run("Failures", scored, _failures),
        _by_run("Repeats", scored, _reliability),
    ]
    return [section for section in sections if section.rows]


def appendix(results: Results, with_slices: bool = True) -> list[Section]:
    scored = _scored(
        [run for run in board_runs(results, leading_kind(results)) if not run.baseline]
    )
    sections = [
        _contrasts(scored),
        _by_k(scored),
        *_classes(scored),
        metrics_table(board_runs(results, leading_kind(results)), by_task=True),
        *_slices(scored if with_slices else {}),
        _provenance(results.runs),
    ]
    return [section for section in sections if section.rows]


def _scored(runs: Sequence[RunResult]) -> Scored:
    return {run.label: run.findings for run in runs if run.findings}


def _by_run(title: str, scored: Scored, cells: Callable[[Findings], Row]) -> Section:
    rows = {name: cells(found) for name, found in scored.items()}
    return Section(title, [{"Run": name, **row} for name, row in rows.items() if any(row.values())])


def _group(measure: str) -> str:
    """Measures named `group.name` get a table for each group, which keeps tables narrow."""
    return measure.partition(".")[0] if "." in measure else ""


def _means(group: str, found: Findings) -> Row:
    own = (name for name in found.measures if _group(name) == group)
    return {name.split(".", 1)[-1]: mean(found.measures[name]) for name in own}


def _failures(found: Findings) -> Row:
    return {
        "Checks that fail most": _tallied(found.failed_checks),
        "Causes": _tallied(found.causes),
    }


def _tallied(counts: Mapping[str, int]) -> str:
    return listed([f"{name} ({count})" for name, count in counts.items()], 6)


def _reliability(found: Findings) -> Row:
    if (repeats := found.reliability) is None:
        return {}
    if found.graded:
        best, worst = percent(repeats.pass_at_k), percent(repeats.pass_all_k)
        return {f"Best of {repeats.k}": best, f"Worst of {repeats.k}": worst}
    flaky = [f"{name} {fraction(count)}" for name, count in repeats.flaky.items()]
    return {
        f"pass@{repeats.k}": percent(repeats.pass_at_k),
        f"pass^{repeats.k}": percent(repeats.pass_all_k),
        "Flaky": listed(flaky, 10) or "none",
    }


def _by_k(scored: Scored) -> Section:
    rows = [
        {
            "Run": run,
            "k": str(each.k),
            "Best of k" if found.graded else "pass@k": percent(each.pass_at_k),
            "Worst of k" if found.graded else "pass^k": percent(each.pass_all_k),
        }
        for run, found in scored.items()
        if found.reliability
        for each in found.reliability.by_k
        # Past ten, only the usual ones: multiples of 50, powers of two, and the last.
        if each.k <= 10
        or each.k % 50 == 0
        or each.k.bit_count() == 1
        or each.k == found.reliability.k
    ]
    return Section("By number of tries", rows)


def _contrasts(scored: Scored) -> Section:
    rows = [
        {"Run": run, "Contrast": f"{name}: {gap.a} against {gap.b}", **gap_cells(gap)}
        for run, found in scored.items()
        for name, gap in found.contrasts.items()
    ]
    return Section("Contrasts", rows)


def _classes(scored: Scored) -> Iterator[Section]:
    for run, found in scored.items():
        if matrix := found.classification:
            answered = [f"→ {each.label}" for each in matrix.classes]
            rows = [
                {
                    "Target": each.label,
                    **dict(zip(answered, map(str, each.answers), strict=True)),
                    "Other": str(each.other),
                    "Precision": percent(each.precision),
                    "Recall": percent(each.recall),
                    "F1": percent(each.f1),
                }
                for each in matrix.classes
            ]
            note = f"Each → column counts an answer. Macro F1 is {percent(matrix.macro_f1)}."
            yield Section(f"Classes: {run}", rows, [note])


def _slices(scored: Scored) -> Iterator[Section]:
    tables: dict[str, dict[str, dict[str, str]]] = {}
    graded = any(found.graded for found in scored.values())
    for run, found in scored.items():
        for each in found.slices:
            row = tables.setdefault(each.slice, {}).setdefault(each.value, {each.slice: each.value})
            cell = percent(each.score) if graded else f"{each.passed}/{each.answered}"
            row[run] = cell + " †" * each.too_small
    for name, rows in tables.items():
        small = any(cell.endswith("†") for row in rows.values() for cell in row.values())
        yield Section(
            f"By {name}", list(rows.values()), ["† Too few scenarios to say anything."] * small
        )


def _provenance(runs: Sequence[RunResult]) -> Section:
    rows = [
        {"Run": run.run_id, "Served as": ", ".join(run.served_models)}
        | {name: str(value) for name, value in run.notes.items()}
        for run in runs
        if run.segments
    ]
    return Section("Recorded runs", rows)
