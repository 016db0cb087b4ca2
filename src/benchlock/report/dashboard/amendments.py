"""What each amendment changed, beyond what the results say of it."""

from collections.abc import Iterator
from typing import Any

from benchlock.store.history import PASSED, UNJUDGED, Amendment
from benchlock.store.parquet import rows_of
from benchlock.store.plan import Plan
from benchlock.store.snapshot import Snapshot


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
        dict(rows_of(snapshot.store.scenarios(plan).table, "scenario_id", "target"))
        for plan in (before, after)
    )
    return [(name, old[name], label) for name, label in new.items() if old[name] != label]


def _scored_before(amendment: Amendment, before: Plan) -> Iterator[tuple[str, dict[str, int]]]:
    """A run that is now an error has no earlier scores in the results, but may have had one."""
    for run_id, marks in amendment.replaced.items():
        unjudged = marks.count(UNJUDGED)
        if unjudged < len(marks) and unjudged <= before.scoring.loss_limit(len(marks)):
            yield run_id, {"passed": marks.count(PASSED), "answered": len(marks) - unjudged}
