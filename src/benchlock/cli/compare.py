"""Compare any two runs, scenario by scenario. The difference is A less B."""

import json
from typing import Literal

from typer import Argument, Option

from benchlock.analysis.comparisons import compare_runs, is_significant
from benchlock.analysis.results import RunGap, RunResult, named
from benchlock.cli.arguments import RUN_HELP, Overrides, job_of
from benchlock.pipeline.rebuild import derived
from benchlock.report.sections import Section, comparisons, leaderboard
from benchlock.report.terminal import print_sections


def compare(
    a: str = Argument(metavar="A", help=RUN_HELP),
    b: str = Argument(metavar="B", help="The run to set it against."),
    overrides: Overrides = None,
    form: Literal["table", "json"] = Option("table", "--format", case_sensitive=False),
) -> None:
    snapshot, results = derived(job_of(overrides).store)
    gap, caveats = compare_runs(snapshot, results, a, b)
    if form == "json":
        print(json.dumps({**gap.model_dump(mode="json"), "caveats": caveats}))
        return
    runs = [run for run_id in (gap.a, gap.b) for run in results.runs if run.run_id == run_id]
    # One test needs no correction.
    rows = [{**row, "Holm p": None} for row in comparisons(results, [gap]).rows]
    notes = [_conclusion(gap, *runs), *caveats]
    # Ranks and groups come from other tests than this one.
    board = leaderboard(results, "Runs", [run.model_copy(update={"group": None}) for run in runs])
    print_sections([board, Section("Paired comparison", rows, notes)])


def _conclusion(gap: RunGap, a: RunResult, b: RunResult) -> str:
    if gap.p is None:
        return "There is too little to test."
    if not is_significant(gap):
        return "The two cannot be told apart."
    return f"{named(a if (gap.difference or 0) > 0 else b)} is better."
