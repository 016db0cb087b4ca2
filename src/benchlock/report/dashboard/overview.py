"""The results for the page, with the report's own wording and figures wherever it has them."""

from typing import Any

from benchlock.analysis.comparisons import is_significant
from benchlock.analysis.results import Results, RunGap, named
from benchlock.report.conclusions import conclusions
from benchlock.report.dashboard.amendments import amendment_details
from benchlock.report.details import appendix, diagnosis
from benchlock.report.numbers import cost
from benchlock.report.sections import (
    Section,
    board,
    board_runs,
    gap_cells,
    leading_kind,
    spend,
)
from benchlock.store.runs import PLANNED, UNPLANNED
from benchlock.store.snapshot import Snapshot
from benchlock.wording import p_value


def overview(snapshot: Snapshot, results: Results) -> dict[str, Any]:
    sections = [spend(results), *diagnosis(results), *appendix(results, with_slices=False)]
    return {
        **card(results),
        **results.model_dump(mode="json", include={"caveats", "spend", "judges"}),
        "cost": cost(results.spend["total"]),
        "scorer": snapshot.plan and snapshot.plan.scoring.method.scorer.name,
        "amended": amendment_details(snapshot),
        "sections": [_table(section) for section in sections if section.rows],
    }


def card(results: Results) -> dict[str, Any]:
    """Enough to draw the leaderboards."""
    return {
        **results.model_dump(mode="json", include={"experiment", "plan", "rankings"}),
        **{kind: _board(results, kind) for kind in (PLANNED, UNPLANNED)},
        "leading": leading_kind(results),
        "gaps": [_gap(gap) for gap in results.gaps],
    }


def _board(results: Results, kind: str) -> dict[str, Any]:
    section = board(results, kind)
    models = [run.model for run in results.runs]
    lines = [
        {
            **run.model_dump(mode="json", exclude={"segments"}),
            "name": run.label if models.count(run.model) == 1 else named(run),
            "cost": cost(run.spend),
            "cells": cells,
        }
        for run, cells in zip(board_runs(results, kind), section.rows, strict=True)
    ]
    words = {"conclusions": conclusions(results, kind), "notes": section.notes}
    return {"runs": lines, "columns": section.columns, **words}


def _gap(gap: RunGap) -> dict[str, Any]:
    cells = {**gap_cells(gap), "Holm p": p_value(gap.p_holm)}
    return {**gap.model_dump(mode="json"), "is_real": is_significant(gap), "cells": cells}


def _table(section: Section) -> dict[str, Any]:
    return {name: getattr(section, name) for name in ("title", "columns", "cells", "notes")}
