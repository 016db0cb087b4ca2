"""The results for the page, with the report's own wording and figures wherever it has them."""

from collections.abc import Sequence
from typing import Any

from benchlock.analysis.results import Results, RunResult, named
from benchlock.report.details import appendix, diagnosis
from benchlock.report.numbers import cost
from benchlock.report.sections import Section, headline, leaderboard

_DRAWN_BY_THE_PAGE = ("Planned runs", "Unplanned runs", "Amendments", "By ")


def overview(results: Results) -> dict[str, Any]:
    sections = [*headline(results), *diagnosis(results), *appendix(results)]
    plain = (each for each in sections if not each.title.startswith(_DRAWN_BY_THE_PAGE))
    return {
        **card(results),
        **results.model_dump(mode="json", include={"caveats", "spend"}),
        "cost": cost(results.spend["total"]),
        "sections": [_table(section) for section in plain],
    }


def card(results: Results) -> dict[str, Any]:
    """Enough to draw the leaderboards."""
    return {
        **results.model_dump(mode="json", include={"experiment", "plan"}),
        "planned": _board(results.planned),
        "unplanned": _board(results.unplanned),
    }


def _board(runs: Sequence[RunResult]) -> dict[str, Any]:
    section = leaderboard("", runs)
    lines = [
        {
            **run.model_dump(mode="json", exclude={"segments"}),
            "name": named(run),
            "cells": cells,
        }
        for run, cells in zip(runs, section.rows, strict=True)
    ]
    return {"runs": lines, "columns": section.columns, "notes": section.notes}


def _table(section: Section) -> dict[str, Any]:
    return {name: getattr(section, name) for name in ("title", "columns", "cells", "notes")}
