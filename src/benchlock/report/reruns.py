"""Whether a model got worse: each rerun against the planned run that it repeats."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from benchlock.report.comparisons import adjusted, compare_pair
from benchlock.report.outcomes import Outcomes
from benchlock.report.results import SCORED, RunGap, RunResult
from benchlock.store.run_names import grouped
from benchlock.store.runs import PLANNED, Purpose
from benchlock.store.snapshot import Snapshot


def repeated_runs(snapshot: Snapshot) -> dict[str, str]:
    """By a rerun's id, that of its planned run. Other settings, files or servers repeat none."""
    runs = snapshot.reported_runs
    planned = {(run.model, run.condition): run for run in runs if run.kind == PLANNED}
    return {
        run.id: planned[run.model, run.condition].id
        for run in runs
        if run.purpose is Purpose.AGAIN
        and (run.model, run.condition) in planned
        and snapshot.history.plans_cell(run.plan, run.model, run.condition)
        and not planned[run.model, run.condition].change_between(run)
    }


def rerun_gaps(
    runs: Sequence[RunResult], outcomes: Mapping[str, Outcomes], known: Iterable[RunGap]
) -> Iterator[RunGap]:
    """The reruns of one planned run are a family of tests. A `known` pair is not tested again."""
    tested = {(gap.a, gap.b): gap for gap in known}
    scored = {run.run_id: run for run in runs if run.status == SCORED}
    pairs = [(name, run.rerun_of or "") for name, run in scored.items() if run.rerun_of in scored]
    for family in grouped(pairs, lambda pair: pair[1]):
        yield from adjusted(
            [tested.get((a, b)) or compare_pair(outcomes[a], outcomes[b]) for a, b in family]
        )
