"""The metrics and the plot that dvc.yaml declares."""

import json
from collections.abc import Sequence
from statistics import fmean

from benchlock.core.escaping import spreadsheet
from benchlock.report.results import Results, RunResult
from benchlock.store.runs import PLANNED

RunIds = Sequence[str] | None
"""The runs of one DVC experiment, by their ids or those ids' endings. None is the whole plan."""

NOT_BEGUN = "none"
ENDING = 6
CUT_OFF = "cut_off"
"""Written only where a reply was cut off, and by no earlier release."""


def metrics(results: Results, run_ids: RunIds = None, cut_offs: bool = True) -> str:
    """Of one DVC experiment alone, under names that stay the same so that DVC can compare them."""
    endings = run_ids and [run_id[-ENDING:] for run_id in run_ids]
    runs = [run for run in results.planned if not run.baseline]
    if endings:
        runs = [run for run in results.runs if run.segments and run.run_id[-ENDING:] in endings]
    kinds = {run.kind for run in runs}
    is_mixed, costs = len(kinds) > 1, [run.spend.cost_usd for run in runs]
    is_whole = not endings or len(runs) == len(endings)
    shown = {"score", "kind"} if is_mixed else {"score"}

    def cut_off(*some: RunResult) -> dict[str, int]:
        count = sum(run.cut_off or 0 for run in some)
        return {CUT_OFF: count} if count and cut_offs else {}

    each = {run.cell: run.model_dump(include=shown) | cut_off(run) for run in runs}
    body = {
        "kind": "mixed" if is_mixed else min(kinds, default=None if endings else PLANNED),
        # Planned and unplanned runs are never pooled.
        "score": _mean_score(runs) if is_whole and not is_mixed else None,
        **cut_off(*runs),
        "calls": sum(run.spend.calls for run in runs),
        "cost_usd": None if None in costs else round(sum(filter(None, costs), 0.0), 9),
        **({"runs": each} if len(endings or runs) > 1 else {}),
        "run_ids": " ".join(endings) if endings else None,
    }
    return json.dumps(body, indent=2) + "\n"


def run_ids_in(text: str) -> RunIds:
    """The runs that stored metrics are of."""
    return (json.loads(text)["run_ids"] or "").split() or None


def _mean_score(runs: Sequence[RunResult]) -> float | None:
    """Without a reference, whose one half measures nothing."""
    runs = [run for run in runs if run.model != run.against]
    scores = [run.score for run in runs if run.score is not None]
    return round(fmean(scores), 6) if runs and len(scores) == len(runs) else None


def plot(results: Results, cut_offs: bool = True) -> str:
    runs = [run for run in results.planned if run.score is not None]
    columns = ("score", "low", "high")
    more = cut_offs and any(run.cut_off for run in runs)
    rows = [
        (run.label, *run.model_dump(include=set(columns)).values(), *[run.cut_off] * more)
        for run in runs
    ]
    return spreadsheet(("run", *columns, *[CUT_OFF] * more), rows)
