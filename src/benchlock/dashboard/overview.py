"""The results for the page, with the report's own wording and figures wherever it has them."""

from collections.abc import Sequence
from typing import Any

from benchlock.formats.details import appendix, diagnosis
from benchlock.formats.numbers import cost, percent
from benchlock.formats.sections import Section, headline, leaderboard, named
from benchlock.results.model import Results, RunResult


def overview(results: Results) -> dict[str, Any]:
    sections = [*headline(results), *diagnosis(results), *appendix(results)]
    return {
        **card(results),
        **results.model_dump(mode="json", include={"caveats", "spend"}),
        "cost": cost(results.spend["total"]),
        "sections": {section.title: _table(section) for section in sections},
    }


def card(results: Results) -> dict[str, Any]:
    """Enough to draw the leaderboards."""
    return {
        **results.model_dump(mode="json", include={"experiment", "plan"}),
        "planned": _standings(results.planned),
        "unplanned": _standings(results.unplanned),
    }


def _standings(runs: Sequence[RunResult]) -> list[dict[str, Any]]:
    return [
        {
            **run.model_dump(mode="json", exclude={"segments"}),
            "name": named(run),
            "headline": run.status.capitalize() if run.score is None else percent(run.score),
            "cells": (alone := leaderboard("", [run])).rows[0],
            "trouble": next((note for note in alone.notes if run.score is None or run.lost), None),
        }
        for run in runs
    ]


def _table(section: Section) -> dict[str, Any]:
    return {"columns": section.columns, "cells": section.cells, "notes": section.notes}
