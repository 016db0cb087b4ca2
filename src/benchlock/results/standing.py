"""One run's line in the leaderboard: a score with its interval, or why it has none."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from benchlock import statistics
from benchlock.plan.roster import Roster
from benchlock.results.findings import findings
from benchlock.results.model import ERROR, INCOMPLETE, SCORED, RunResult, Spend
from benchlock.results.outcomes import Outcomes
from benchlock.tables.hashing import digest_columns
from benchlock.tables.records import ANSWERED, LOST, NANOS_PER_USD, PENDING

SpendRow = Mapping[str, Any]


def standing(roster: Roster, run: Outcomes, spent: SpendRow | None) -> RunResult:
    entrant, record = run.entrant, run.entrant.run
    statuses = {ANSWERED: 0, LOST: 0, PENDING: 0} | run.counts("status")
    limit = entrant.judge.scoring.loss_limit(len(run.trials))
    status, cause = _status(run, statuses, limit)
    return RunResult(
        run_id=entrant.id,
        model=entrant.model,
        condition=entrant.condition,
        kind=entrant.kind,
        purpose=entrant.purpose.value,
        baseline=entrant.is_baseline,
        why_unplanned=entrant.why_unplanned,
        reason=entrant.reason,
        status=status,
        cause=cause,
        trials=len(run.trials),
        answered=statuses[ANSWERED],
        passed=int(run.passed.sum()),
        lost=statuses[LOST],
        pending=statuses[PENDING],
        loss_limit=limit,
        **(_numbers(roster, run) if status == SCORED else {}),
        spend=total_spend([spent] if spent else []),
        served_models=json.loads(spent["served_models"]) if spent else [],
        notes=record.notes if record else {},
        plan=entrant.plan.hash,
        verdicts=digest_columns(run.trials, ("scenario_id", "repeat", "status", "passed")),
        segments=[f"{record.folder}/{name}" for name in entrant.segments] if record else [],
    )


def total_spend(rows: Sequence[SpendRow]) -> Spend:
    def total(column: str) -> int | None:
        known = [row[column] for row in rows if row[column] is not None]
        return sum(known) if known else None

    known_usd, unpriced = (total("cost_nanos") or 0) / NANOS_PER_USD, total("unpriced_calls") or 0
    return Spend(
        calls=total("calls") or 0,
        input_tokens=total("input_tokens"),
        output_tokens=total("output_tokens"),
        cost_usd=None if unpriced else known_usd,
        known_cost_usd=known_usd,
        unpriced_calls=unpriced,
    )


def _status(run: Outcomes, statuses: Mapping[str, int], limit: int) -> tuple[str, str | None]:
    if faults := run.counts("scorer_fault"):
        blame = f"the suite's fault, not the model's, on {sum(faults.values())} trial(s)"
        return ERROR, f"{blame}: {next(iter(faults))}"
    cause = next(iter(run.counts("loss")), None)
    if statuses[LOST] > limit or statuses[LOST] == len(run.trials):
        return ERROR, cause
    return INCOMPLETE if statuses[PENDING] else SCORED, cause


def _numbers(roster: Roster, run: Outcomes) -> dict[str, Any]:
    found = statistics.estimate(run.tally)
    lost, repeats = run.per_scenario(~run.judged), run.entrant.repeats
    worst, best = run.tally.passed / repeats, (run.tally.passed + lost) / repeats
    return {
        "score": found.score,
        "low": found.low,
        "high": found.high,
        "interval": found.method,
        "no_interval": found.reason,
        "bounds": (worst.mean(), best.mean()) if lost.any() else None,
        "findings": findings(roster, run),
    }
