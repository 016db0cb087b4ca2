"""The table of lm-eval's metrics, which stand beside the score."""

from collections import defaultdict
from collections.abc import Sequence

from benchlock.report.pages.sections import Section
from benchlock.report.results import RunResult


def metrics_table(runs: Sequence[RunResult], by_task: bool = False) -> Section:
    """Each suite's overall metrics, or `by_task` the rest. An lm-eval tag has only its tasks'."""
    rows: dict[str, dict[str, str]] = defaultdict(dict)
    for run in runs:
        found = run.findings.metrics if run.findings else []
        whole = {each.suite for each in found if each.task is None}
        for each in found:
            if by_task == bool(each.task and each.suite in whole):
                name = " ".join(filter(None, (each.suite, each.task, each.name)))
                rows[name + " (the score)" * each.is_score][run.label] = f"{each.value:.4f}"
    title = "lm-eval's metrics" + " by task" * by_task
    return Section(title, [{"Metric": name, **row} for name, row in rows.items()])
