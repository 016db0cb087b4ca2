"""An experiment's results, from its derived tables."""

from collections.abc import Sequence
from typing import Literal

from benchlock.analysis.caveats import caveats
from benchlock.analysis.comparisons import compare_planned
from benchlock.analysis.leaderboard import run_result, total_spend
from benchlock.analysis.outcomes import read_outcomes
from benchlock.analysis.results import (
    METHOD,
    SCORED,
    AmendmentSummary,
    PlanSummary,
    Results,
    RunResult,
    Spend,
)
from benchlock.store.derived import SPEND
from benchlock.store.plan import ORACLE, Plan
from benchlock.store.runs import PLANNED, Purpose
from benchlock.store.snapshot import Snapshot


def summarize(snapshot: Snapshot) -> Results:
    outcomes = {run.reported.id: run for run in read_outcomes(snapshot)}
    spent = {row["run_id"]: row for row in snapshot.store.read(SPEND).to_pylist()}
    runs = [run_result(snapshot, run, spent.get(run_id)) for run_id, run in outcomes.items()]
    planned = sorted((run for run in runs if run.kind == PLANNED), key=_leaderboard_order)
    unplanned = [run for run in runs if run.kind != PLANNED]
    ranked = [outcomes[run.run_id] for run in planned if run.status == SCORED and not run.baseline]
    comparisons, groups = compare_planned(ranked)
    plan = _plan_summary(snapshot, snapshot.plan) if snapshot.plan else None

    def spend(some: Sequence[RunResult]) -> Spend:
        return total_spend([spent[run.run_id] for run in some if run.run_id in spent])

    return Results(
        experiment=snapshot.store.experiment,
        method=METHOD,
        record=snapshot.recorded.hash,
        plan=plan,
        planned=[run.model_copy(update={"group": groups.get(run.run_id)}) for run in planned],
        unplanned=unplanned,
        comparisons=comparisons,
        spend={"planned": spend(planned), "unplanned": spend(unplanned), "total": spend(runs)},
        caveats=list(caveats(snapshot, plan, runs)) if plan else [],
    )


def _leaderboard_order(run: RunResult) -> tuple[object, ...]:
    return run.baseline, run.condition, run.score is None, -(run.score or 0), run.model


def _plan_summary(snapshot: Snapshot, plan: Plan) -> PlanSummary:
    state: Literal["draft", "frozen", "bound", "published"] = "draft"
    if snapshot.history.head:
        bound = any(run.purpose is Purpose.PLANNED for run in snapshot.runs)
        state = "published" if snapshot.recorded.published else "bound" if bound else "frozen"
    rehearsals = (
        run for run in snapshot.runs if run.purpose not in (Purpose.DEV, Purpose.BASELINE)
    )
    return PlanSummary(
        hash=plan.hash,
        request_hash=plan.request_hash,
        scoring_hash=plan.scoring_hash,
        state=state,
        kind=plan.kind,
        scenarios=len(snapshot.store.scenarios(plan)),
        proven=ORACLE in plan.scoring.method.baselines,
        runs_before_freeze=sum(run.before_freeze for run in rehearsals),
        forked_from=plan.forked_from,
        amendments=[
            AmendmentSummary(
                hash=each.hash, **each.model_dump(include={"number", "at", "reason", "changes"})
            )
            for each, *_ in sorted(snapshot.history.steps(), key=lambda step: step.amendment.number)
        ],
    )
