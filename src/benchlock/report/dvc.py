"""The metrics and the plot that dvc.yaml declares."""

import json

from benchlock.analysis.results import Results, named
from benchlock.escaping import spreadsheet


def metrics(results: Results) -> str:
    scores = {
        kind: {named(run): run.model_dump(include={"score"})["score"] for run in runs}
        for kind, runs in (("planned", results.planned), ("unplanned", results.unplanned))
    }
    total = results.spend["total"]
    return json.dumps({**scores, "calls": total.calls, "cost_usd": total.cost_usd}, indent=2) + "\n"


def plot(results: Results) -> str:
    columns = ("score", "low", "high")
    rows = [
        (run.label, *run.model_dump(include=set(columns)).values())
        for run in results.planned
        if run.score is not None
    ]
    return spreadsheet(("run", *columns), rows)
