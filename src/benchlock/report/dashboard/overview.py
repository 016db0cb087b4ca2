"""The results for the page, with the report's own wording and figures wherever it has them."""

from collections.abc import Iterator, Mapping
from typing import Any

from benchlock.core.wording import p_value
from benchlock.report.caveats import about_reuse
from benchlock.report.comparisons import is_significant
from benchlock.report.pages.conclusions import (
    about_clusters,
    alarms,
    conclusions,
    fallen,
    incomparable,
    verdict,
)
from benchlock.report.pages.curves import curve_section
from benchlock.report.pages.details import appendix, diagnosis
from benchlock.report.pages.labels import label_sections
from benchlock.report.pages.metrics import metrics_table
from benchlock.report.pages.numbers import cost
from benchlock.report.pages.sections import (
    Section,
    before_freeze,
    board,
    board_runs,
    gap_cells,
    leading_kind,
    size,
    spend,
)
from benchlock.report.pages.suites import by_suite
from benchlock.report.results import Curve, Results, RunGap
from benchlock.store.history import PASSED, UNJUDGED, Amendment
from benchlock.store.parquet import rows_of
from benchlock.store.plan import Plan
from benchlock.store.runs import PLANNED, UNPLANNED
from benchlock.store.snapshot import Snapshot


def overview(snapshot: Snapshot, results: Results) -> dict[str, Any]:
    sections = [spend(results), *diagnosis(results), *appendix(results, with_slices=False)]
    beside = [metrics_table(results.runs), *label_sections(results)]
    return {
        **card(results),
        "reuse": [
            about_reuse(run.label, run.spend, run.run_id)
            for run in results.runs
            if run.spend.reused
        ],
        **results.model_dump(mode="json", include={"caveats", "spend", "judges"}),
        "cost": cost(results.spend["total"]),
        "amended": amendment_details(snapshot),
        "suites": {
            kind: _table(table)
            for kind in (PLANNED, UNPLANNED)
            if (table := by_suite(board_runs(results, kind))).rows
        },
        "before_freeze": results.plan and before_freeze(results),
        "curves": [_curve(results, curve) for curve in results.curves],
        "beside_scores": [_table(section) for section in beside if section.rows],
        "sections": [_table(each) for each in sections if each.rows and each not in beside],
    }


def card(results: Results) -> dict[str, Any]:
    """Enough to draw the leaderboards."""
    labels = {run.run_id: run.label for run in results.runs}
    return {
        **results.model_dump(mode="json", include={"experiment", "plan", "rankings"}),
        **{kind: _board(results, kind) for kind in (PLANNED, UNPLANNED)},
        "leading": leading_kind(results),
        "size": results.plan and size(results.plan),
        "alarms": list(alarms(results)),
        "gaps": [_gap(gap, labels) for gap in (*results.rerun_comparisons[::-1], *results.gaps)],
    }


def _board(results: Results, kind: str) -> dict[str, Any]:
    section, falls = board(results, kind), fallen(results)
    scores = {run.run_id: run.score for run in results.runs}
    # Unplanned runs are listed as they began. Their ids tell that only to the second.
    order = {run.run_id: place for place, run in enumerate(results.runs)}
    apart = {run.run_id for run in incomparable(results, kind)}
    lines = [
        {
            **run.model_dump(mode="json", exclude={"segments"}),
            "name": run.label,
            "order": order[run.run_id],
            "is_whole": run.is_whole,
            "is_comparable": run.run_id not in apart,
            "fell_to": scores[falls[run.run_id].a] if run.run_id in falls else None,
            "cost": cost(run.spend),
            "cells": cells,
        }
        for run, cells in zip(board_runs(results, kind), section.rows, strict=True)
    ]
    words = {"conclusions": conclusions(results, kind), "notes": section.notes}
    return {"runs": lines, "columns": section.columns, **words}


def _curve(results: Results, curve: Curve) -> dict[str, Any]:
    table = _table(curve_section(results, curve))
    return {**curve.model_dump(mode="json"), "is_logarithmic": curve.is_logarithmic, "table": table}


def _gap(gap: RunGap, labels: Mapping[str, str]) -> dict[str, Any]:
    return {
        **gap.model_dump(mode="json"),
        "is_real": is_significant(gap),
        "verdict": verdict(gap),
        "about_clusters": gap.clusters and about_clusters(gap, labels[gap.a], labels[gap.b]),
        "cells": {**gap_cells(gap), "Holm p": p_value(gap.p_holm)},
    }


def _table(section: Section) -> dict[str, Any]:
    return {name: getattr(section, name) for name in ("title", "columns", "cells", "notes")}


def amendment_details(snapshot: Snapshot) -> dict[str, Any]:
    """By each amendment's hash."""
    return {
        amendment.hash: {
            "labels": _changed_labels(snapshot, before, after),
            "is_merged": amendment not in snapshot.history.amendments,
            "scored_before": dict(_scored_before(amendment, before)),
        }
        for amendment, before, after in snapshot.history.steps()
    }


def _changed_labels(snapshot: Snapshot, before: Plan, after: Plan) -> list[tuple[str, str, str]]:
    old, new = (
        dict(rows_of(snapshot.store.scenarios(plan).select("scenario_id", "target")))
        for plan in (before, after)
    )
    return [(name, old[name], label) for name, label in new.items() if old[name] != label]


def _scored_before(amendment: Amendment, before: Plan) -> Iterator[tuple[str, dict[str, int]]]:
    """A run that is now an error has no earlier scores in the results, but may have had one."""
    for run_id, marks in amendment.replaced.items():
        unjudged = marks.count(UNJUDGED)
        if unjudged < len(marks) and unjudged <= before.scoring.loss_limit(len(marks)):
            yield run_id, {"passed": marks.count(PASSED), "answered": len(marks) - unjudged}
