"""What observing the answers cost, and how far a judge can be trusted."""

from collections.abc import Iterator, Mapping

from benchlock.analysis.leaderboard import SpendRow, total_spend
from benchlock.analysis.results import Count, JudgeSummary, ObserverRun
from benchlock.store.observations import Address, recorded_pins
from benchlock.store.snapshot import Snapshot
from benchlock.versions import JUDGE


def observer_runs(snapshot: Snapshot, spent: Mapping[str, SpendRow]) -> list[ObserverRun]:
    return [
        ObserverRun(
            run_id=run.id,
            observer=run.condition,
            model=run.model,
            spend=total_spend([spent[run.id]]),
            segments=[f"{run.folder}/{name}" for name in snapshot.recorded.segments[run.id]],
        )
        for run in snapshot.observer_runs
    ]


def judges(snapshot: Snapshot, spent: Mapping[str, SpendRow]) -> Iterator[JudgeSummary]:
    """Those of the plan, and any other that a draft or an earlier version has paid."""
    method = snapshot.plan.scoring.method if snapshot.plan else None
    runs = [run for run in snapshot.observer_runs if run.condition == JUDGE]
    for name in sorted({*(method.judges if method else ()), *(run.model for run in runs)}):
        decides = method is not None and method.scorer.judge == name
        yield JudgeSummary(
            model=name,
            decides_score=decides,
            spend=total_spend([spent[run.id] for run in runs if run.model == name]),
            pins=_agreement(snapshot) if decides else None,
        )


def _agreement(snapshot: Snapshot) -> Count:
    """Of the pinned answers on which the judge has given a verdict."""
    assert snapshot.plan
    agreed = [
        said["pass"] == pin.passed
        for pin in recorded_pins(snapshot.store, snapshot.observer_runs, snapshot.plan)
        if (said := snapshot.observations.finding(Address(pin.subject, pin.key)))
    ]
    return Count(count=sum(agreed), of=len(agreed))
