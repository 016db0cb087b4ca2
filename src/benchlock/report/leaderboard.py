"""One run's line in the leaderboard: a score with its interval, or why it has none."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from benchlock.core.wording import counted, listed
from benchlock.report import statistics
from benchlock.report.findings import findings
from benchlock.report.outcomes import Outcomes
from benchlock.report.results import ERROR, INCOMPLETE, PARTIAL, SCORED, Reused, RunResult, Spend
from benchlock.report.suites import absence, outage, scored_on, suite_scores
from benchlock.store.digests import digest_columns
from benchlock.store.records import ANSWERED, LOST, NANOS_PER_USD, PENDING
from benchlock.store.runs import SPENT_ELSEWHERE, Purpose, Run
from benchlock.store.snapshot import ReportedRun, Snapshot

SpendRow = Mapping[str, Any]
_MOST_CAUSES = 3
_HASHED = ("scenario_id", "repeat", "status", "passed")


def run_result(snapshot: Snapshot, run: Outcomes, spent: SpendRow | None, method: int) -> RunResult:
    reported, record = run.reported, run.reported.run
    statuses = {ANSWERED: 0, LOST: 0, PENDING: 0} | run.counts["status"]
    limit = reported.scoring_plan.scoring.loss_limit(len(run.trials))
    served = json.loads(spent["served_models"]) if spent else []
    mixture = _mixture(reported, served)
    losses = run.counts["loss"]
    status, cause = mixture or _status(run, statuses, limit, next(iter(losses), None))
    _, causes = mixture or _status(run, statuses, limit, _counted_losses(losses))
    return RunResult(
        run_id=reported.id,
        model=reported.model,
        condition=reported.condition,
        kind=reported.kind,
        purpose=reported.purpose.value,
        baseline=reported.is_baseline,
        why_unplanned=reported.why_unplanned,
        reason=reported.reason,
        status=status,
        cause=cause,
        causes=causes if method > 2 and causes != cause else None,
        trials=len(run.trials),
        answered=statuses[ANSWERED],
        passed=int(run.passed.sum()),
        lost=statuses[LOST],
        pending=statuses[PENDING],
        loss_limit=limit,
        judge=", ".join(reported.scoring_plan.scoring.method.scoring_judges) or None,
        against=reported.scoring_plan.scoring.method.against,
        suites=list(suite_scores(snapshot, run, is_sound=not mixture)),
        scored_on=list(scored_on(reported)),
        **(_numbers(snapshot, run) if status == SCORED else {}),
        spend=_spent_elsewhere(record) or total_spend([spent] if spent else []),
        served_models=served,
        notes=record.notes if record else {},
        plan=reported.plan.hash,
        verdicts=digest_columns(run.trials, (*_HASHED, "value") if run.tally.graded else _HASHED),
        segments=[f"{record.folder}/{name}" for name in reported.segments] if record else [],
    )


def total_spend(rows: Sequence[SpendRow]) -> Spend:
    def total(column: str) -> int | None:
        known = [row[column] for row in rows if row[column] is not None]
        return sum(known) if known else None

    used: dict[str, list[SpendRow]] = {}
    for row in rows:
        for name, part in json.loads(row.get("used") or "{}").items():
            used.setdefault(name, []).append(part)
    known_usd, unpriced = (total("cost_nanos") or 0) / NANOS_PER_USD, total("unpriced_calls") or 0
    return Spend(
        calls=total("calls") or 0,
        input_tokens=total("input_tokens"),
        output_tokens=total("output_tokens"),
        cost_usd=None if unpriced else known_usd,
        known_cost_usd=known_usd,
        unpriced_calls=unpriced,
        used={name: total_spend(used[name]) for name in sorted(used)} or None,
        reused=_reused(
            [Reused.model_validate_json(row["reused"]) for row in rows if row["reused"]]
        ),
    )


def _reused(parts: Sequence[Reused]) -> Reused | None:
    if not parts:
        return None
    return Reused(
        answers=sum(each.answers for each in parts),
        first=min(each.first for each in parts),
        last=max(each.last for each in parts),
        runs=sorted({run for each in parts for run in each.runs}),
    )


def _spent_elsewhere(run: Run | None) -> Spend | None:
    """What an imported run cost in its own tool. It is not added to the experiment's spend."""
    if not (run and run.purpose is Purpose.IMPORT and run.notes.keys() >= {*SPENT_ELSEWHERE}):
        return None
    stated = {name: run.notes[name] for name in SPENT_ELSEWHERE}
    return Spend(calls=0, known_cost_usd=stated["cost_usd"] or 0, unpriced_calls=0, **stated)


def _mixture(reported: ReportedRun, served: Sequence[str]) -> tuple[str, str] | None:
    """The error for a run whose replies name several models, as across clones or workers."""
    plans = reported.plan, reported.scoring_plan
    models = (each.request.models.get(reported.model) for each in plans)
    is_held = (
        reported.run and reported.run.subject and not any(each and each.varies for each in models)
    )
    if is_held and len(names := list(filter(None, served))) > 1:
        return ERROR, f"its replies are of several models: {listed(names)}"
    return None


def _counted_losses(losses: Mapping[str, int]) -> str | None:
    if len(losses) < 2:
        return next(iter(losses), None)
    shown = list(losses.items())[:_MOST_CAUSES]
    if rest := sum(losses.values()) - sum(count for _, count in shown):
        shown.append(("other causes", rest))
    return "; ".join(f"{counted(count, 'trial')}: {cause}" for cause, count in shown)


def _status(
    run: Outcomes, statuses: Mapping[str, int], limit: int, cause: str | None
) -> tuple[str, str | None]:
    if faults := run.counts["scorer_fault"]:
        blame = f"the suite's fault, not the model's, on {sum(faults.values())} trial(s)"
        return ERROR, f"{blame}: {next(iter(faults))}"
    if statuses[LOST] > limit or statuses[LOST] == len(run.trials):
        return ERROR, cause
    if why := outage(run, run.reported.scoring_plan.scoring, run.where("status", LOST)):
        return ERROR, f"{why}; {cause}"
    # A baseline's trials stay pending on the suites that lack it.
    if (why := absence(run)) and (run.reported.is_baseline or not statuses[PENDING]):
        return PARTIAL, why
    return INCOMPLETE if statuses[PENDING] else SCORED, cause


def _numbers(snapshot: Snapshot, run: Outcomes) -> dict[str, Any]:
    found = statistics.estimate(run.tally)
    lost, repeats = run.per_scenario(~run.settled), run.reported.repeats
    sure = run.tally_of(run.values * run.settled, run.settled).passed
    worst, best = sure / repeats, (sure + lost) / repeats
    interval = {"low": found.low, "high": found.high, "interval": found.method}
    is_reference = run.reported.is_reference
    return {
        "score": found.score,
        **({} if is_reference else interval),
        "no_interval": "by definition" if is_reference else found.reason,
        "bounds": (run.tally.mean(worst), run.tally.mean(best)) if lost.any() else None,
        "findings": findings(snapshot, run),
    }
