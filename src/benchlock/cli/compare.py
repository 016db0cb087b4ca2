"""Compare any two runs, scenario by scenario. The difference is A less B."""

import json
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Literal, NamedTuple

from typer import Argument, Option

from benchlock.cli.arguments import RUN_HELP, Overrides, job_of
from benchlock.core.errors import BenchlockError
from benchlock.pipeline.rebuild import derived
from benchlock.report.comparisons import is_significant, require_score
from benchlock.report.outcomes import Outcomes, read_outcomes
from benchlock.report.pages.conclusions import about_clusters
from benchlock.report.pages.sections import Section, comparisons, leaderboard
from benchlock.report.pages.terminal import print_sections
from benchlock.report.pairing import compare_runs
from benchlock.report.results import Results, RunGap, RunResult
from benchlock.store.snapshot import find_run
from benchlock.store.store import Store

_Read = Callable[[str], tuple[Results, list[Outcomes]]]


class _Side(NamedTuple):
    results: Results
    line: RunResult
    outcomes: Outcomes


def compare(
    a: str = Argument(metavar="A", help=f"{RUN_HELP} Put EXPERIMENT: before another's."),
    b: str = Argument(metavar="B", help="The run to set it against."),
    overrides: Overrides = None,
    form: Literal["table", "json"] = Option(
        "table", "--format", case_sensitive=False, help="For a terminal, or for a program."
    ),
) -> None:
    first, second = _sides(job_of(overrides).store, a, b)
    found = compare_runs(first.outcomes, second.outcomes)
    gap, runs = found.gap, [first.line, second.line]
    if form == "json":
        remarks = {"differences": found.differences, "caveats": found.caveats}
        cut_off = {"a": first.line.cut_off, "b": second.line.cut_off}
        print(json.dumps(gap.model_dump(mode="json") | remarks | {"cut_off": cut_off}))
        return
    results = first.results.model_copy(update={"planned": runs, "unplanned": [], "rankings": []})
    # One test needs no correction.
    rows = [{**row, "Holm p": None, "Verdict": None} for row in comparisons(results, [gap]).rows]
    differed = [f"From A to B, {'; '.join(found.differences)}."] if found.differences else []
    notes = [_conclusion(gap, *runs), *differed, *found.caveats]
    # Ranks and groups come from other tests than this one.
    unranked = {"group": None, "rank": None}
    board = leaderboard(results, "Runs", [run.model_copy(update=unranked) for run in runs])
    print_sections([board, Section("Paired comparison", rows, notes)])


def _sides(current: Store, a: str, b: str) -> tuple[_Side, _Side]:
    @cache
    def read(experiment: str) -> tuple[Results, list[Outcomes]]:
        snapshot, results = derived(Store(current.project, experiment))
        return results, read_outcomes(snapshot)

    first, second = (_side(current, reference, read) for reference in (a, b))
    if first.outcomes is second.outcomes:
        raise BenchlockError(f"{a} and {b} are the same run, {first.line.run_id}")
    for side in (first, second):
        require_score(side.line)
    if first.results is second.results:
        return first, second
    return _qualified(first), _qualified(second)


def _side(current: Store, reference: str, read: _Read) -> _Side:
    experiment, colon, name = reference.partition(":")
    # A model's own name may hold a colon.
    if not (colon and experiment in current.project.recorded_experiments()):
        experiment, name = current.experiment, reference
    results, outcomes = read(experiment)
    run_id = find_run((each.reported for each in outcomes), name).id
    line = next(run for run in results.runs if run.run_id == run_id)
    return _Side(results, line, next(each for each in outcomes if each.reported.id == run_id))


def _qualified(side: _Side) -> _Side:
    """With its experiment in its names, since two may have the same models and ids."""
    results, line, outcomes = side
    run_id, model = (f"{results.experiment}:{name}" for name in (line.run_id, line.model))
    return _Side(
        results,
        line.model_copy(update={"run_id": run_id, "model": model}),
        replace(outcomes, reported=replace(outcomes.reported, id=run_id)),
    )


def _conclusion(gap: RunGap, a: RunResult, b: RunResult) -> str:
    if gap.p is None:
        return "There is too little to test."
    if not is_significant(gap):
        why = f" {about_clusters(gap, a.label, b.label)}" if gap.clusters else ""
        return f"The two cannot be told apart.{why}"
    return f"{(a if (gap.difference or 0) > 0 else b).label} is better."
