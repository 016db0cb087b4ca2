"""An experiment's results, from its derived tables."""

from collections.abc import Iterable, Iterator, Mapping, Set
from typing import Literal

from benchlock.core.versions import JUDGE, PREFERENCE
from benchlock.report.caveats import caveats
from benchlock.report.curves import curves
from benchlock.report.leaderboard import SpendRow, run_result, total_spend
from benchlock.report.outcomes import read_outcomes
from benchlock.report.rankings import Ranked, Ranker, best_first
from benchlock.report.reruns import repeated_runs, rerun_gaps
from benchlock.report.results import (
    METHOD,
    AmendmentSummary,
    Count,
    JudgeSummary,
    ObserverRun,
    PlanSummary,
    Results,
    RunResult,
    Spend,
)
from benchlock.report.scoring import scorings
from benchlock.store.derived import SPEND
from benchlock.store.observations import Address, recorded_pins
from benchlock.store.plan import ORACLE, Plan
from benchlock.store.runs import PLANNED, UNPLANNED, Purpose
from benchlock.store.snapshot import Snapshot


def summarize(
    snapshot: Snapshot,
    method: int = METHOD,
    earlier: Results | None = None,
    kept: Set[str] = frozenset(),
) -> Results:
    """An older `method` gives the numbers that it stored, for `verify` to check.

    What `earlier` results say of the runs that are `kept`, and of pairs of them, is taken over.
    """
    lines = {run.run_id: run for run in (earlier.runs if earlier else ()) if run.run_id in kept}
    tested = [*earlier.gaps, *earlier.rerun_comparisons] if earlier else []
    gaps = [gap for gap in tested if {gap.a, gap.b} <= kept]
    outcomes = {run.reported.id: run for run in read_outcomes(snapshot)}
    spent = {row["run_id"]: row for row in snapshot.store.read(SPEND).to_pylist()}
    runs = [
        lines.get(run_id) or run_result(snapshot, run, spent.get(run_id), method)
        for run_id, run in outcomes.items()
    ]
    runs = runs if method > 1 else list(map(_with_no_baseline_history, runs))
    runs = runs if method > 2 else list(map(_with_one_k, runs))
    runs = list(_among_the_others(snapshot, runs)) if method > 2 else runs
    planned = sorted((run for run in runs if run.kind == PLANNED), key=best_first)
    unplanned = [run for run in runs if run.kind != PLANNED]
    ranker = Ranker(runs, outcomes, gaps)
    in_plan, apart = ranker.rank(PLANNED), ranker.rank(UNPLANNED) if method > 1 else Ranked()
    plan = _plan_summary(snapshot, snapshot.plan, runs, method) if snapshot.plan else None
    observers, judging = observer_runs(snapshot, spent), list(judges(snapshot, spent))

    labels = None
    if snapshot.labels:
        from benchlock.report.labels import labelling

        among_models = in_plan.among_models + apart.among_models
        labels = labelling(snapshot, [*planned, *unplanned], outcomes, among_models)

    def spend(some: Iterable[RunResult | ObserverRun]) -> Spend:
        return total_spend([spent[run.run_id] for run in some if run.run_id in spent])

    return Results(
        experiment=snapshot.store.experiment,
        method=method,
        record=snapshot.recorded.hash,
        plan=plan,
        planned=[in_plan.placed(run) for run in planned],
        unplanned=[apart.placed(run) for run in unplanned],
        rankings=in_plan.rankings + apart.rankings,
        comparisons=in_plan.among_models,
        unplanned_comparisons=apart.among_models,
        baseline_comparisons=in_plan.against_baselines + apart.against_baselines,
        rerun_comparisons=list(rerun_gaps(runs, outcomes, gaps)),
        spend={
            "planned": spend(planned),
            "unplanned": spend(unplanned),
            **({"judges": spend(observers)} if judging else {}),
            "total": spend([*runs, *observers]),
        },
        caveats=list(caveats(snapshot, plan, runs, judging, labels)) if plan else [],
        judges=judging,
        observers=observers,
        labels=labels,
        curves=list(curves(runs, outcomes)) if method > 2 else [],
    )


def _among_the_others(snapshot: Snapshot, runs: Iterable[RunResult]) -> Iterator[RunResult]:
    """Fills in the fields that depend on other runs, which a cached result may have outdated."""
    reported, repeated = {run.id: run for run in snapshot.reported_runs}, repeated_runs(snapshot)
    for run in runs:
        own = reported[run.run_id]
        subset = bool(own.run and own.run.subset)
        yield run.model_copy(
            update={"tag": own.tag, "rerun_of": repeated.get(own.id), "subset": subset}
        )


def _with_no_baseline_history(run: RunResult) -> RunResult:
    """Method 1 gave no earlier scores for a baseline that is code."""
    if not (run.findings and run.baseline and not run.segments):
        return run
    return run.model_copy(update={"findings": run.findings.model_copy(update={"earlier": []})})


def _with_one_k(run: RunResult) -> RunResult:
    """Up to method 2, pass@k was given only for k as the number of repeats."""
    if not (run.findings and run.findings.reliability):
        return run
    repeats = run.findings.reliability.model_copy(update={"by_k": []})
    findings = run.findings.model_copy(update={"reliability": repeats})
    return run.model_copy(update={"findings": findings})


def _state(snapshot: Snapshot, method: int) -> Literal["draft", "frozen", "bound", "published"]:
    history, published = snapshot.history, snapshot.recorded.published
    if history.head is None:
        return "draft"
    # Other runs bind no plan, so it may have been replaced since they were published.
    is_current = (
        each.scoring_plan is history.head
        and (method < 3 or each.purpose in (Purpose.PLANNED, Purpose.IMPORT))
        for each in snapshot.reported_runs
        if each.id in published
    )
    if published and (method == 1 or any(is_current)):
        return "published"
    has_begun = any(run.purpose is Purpose.PLANNED for run in snapshot.runs)
    return "bound" if has_begun or history.amendments else "frozen"


def _plan_summary(
    snapshot: Snapshot, plan: Plan, runs: Iterable[RunResult], method: int
) -> PlanSummary:
    no_rehearsal = [Purpose.DEV, Purpose.BASELINE] + [Purpose.IMPORT] * (method > 1)
    early = {
        run.id for run in snapshot.runs if run.before_freeze and run.purpose not in no_rehearsal
    }
    unasked = {
        run.run_id for run in runs if method > 2 and run.spend.reused and not run.spend.calls
    }
    is_subset = False
    if method > 2 and not snapshot.history.head:
        # A pilot's plan holds only its sample, so the last whole draft says what the suite is.
        whole = [run for run in snapshot.runs if run.purpose is Purpose.DRAFT and not run.subset]
        last = (whole or snapshot.runs)[-1]
        plan, is_subset = snapshot.store.plan(last.plan), last.subset
    scoring = plan.scoring.method
    return PlanSummary(
        subset=is_subset,
        hash=plan.hash,
        request_hash=plan.request_hash,
        scoring_hash=plan.scoring_hash,
        state=_state(snapshot, method),
        kind=plan.kind,
        scenarios=len(snapshot.store.scenarios(plan)),
        proven=all(ORACLE in each.baselines for each in scoring.members),
        has_schema=scoring.parser is not None or scoring.scorer.name == "json",
        scored_by=[(each.suite, each.sentence) for each in scorings(scoring)] if method > 2 else [],
        runs_before_freeze=len(early - unasked),
        reused_before_freeze=len(early & unasked) or None,
        forked_from=plan.forked_from,
        amendments=[
            AmendmentSummary(
                hash=each.hash, **each.model_dump(include={"number", "at", "reason", "changes"})
            )
            for each, *_ in sorted(snapshot.history.steps(), key=lambda step: step.amendment.number)
        ],
    )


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
    runs = [run for run in snapshot.observer_runs if run.condition in (JUDGE, PREFERENCE)]
    for name in sorted({*(method.judges if method else ()), *(run.model for run in runs)}):
        decides = method is not None and name in method.scoring_judges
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
