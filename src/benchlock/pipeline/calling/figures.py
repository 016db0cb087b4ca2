"""Having lm-eval aggregate each finished run, so that no rebuild needs it."""

from collections.abc import Callable, Iterable
from typing import Any

from benchlock.core.reply import Reply
from benchlock.core.scenario import Scenario
from benchlock.core.transcript import Ending
from benchlock.scorers.lm_eval.scoring import LmEval, origin_of
from benchlock.store.figures import figures_key, lm_eval_scorers, recorded_figures
from benchlock.store.plan import Plan, suite_of
from benchlock.store.records import ANSWERED, PENDING
from benchlock.store.snapshot import ReportedRun, Snapshot
from benchlock.store.store import Store

Replies = Callable[[Snapshot, ReportedRun], Iterable[Reply]]
"""Reads one recorded run's trials, in the plan's order."""


def require_lm_eval(plan: Plan) -> None:
    """Raises unless lm-eval runs here and still gives the documents that were frozen."""
    for scorer in lm_eval_scorers(plan.scoring.method).values():
        origin_of(LmEval(**scorer.options).recipe.key).require_unchanged()


def new_figures(store: Store, plan: Plan, replies: Replies) -> dict[str, Any]:
    """By `figures_key`, the figures not yet recorded for runs that are scored like this plan."""
    if not (scorers := lm_eval_scorers(plan.scoring.method)):
        return {}
    snapshot = Snapshot(store)
    known, new = recorded_figures(snapshot.observer_runs), {}
    for reported in snapshot.reported_runs:
        if reported.is_baseline or not (reported.run and reported.scoring_plan.scores_like(plan)):
            continue
        trials = list(zip(replies(snapshot, reported), reported.trials(), strict=True))
        if any(one.status == PENDING or one.key in snapshot.history.withheld for one, _ in trials):
            continue
        answers = [(scenario, reply) for reply, (scenario, _) in trials if reply.status == ANSWERED]
        for suite, scorer in scorers.items():
            own = [each for each in answers if suite in (None, suite_of(each[0].id))]
            if own and (key := figures_key(reported.id, len(answers), scorer)) not in known:
                new[key] = _figures(LmEval(**scorer.options), own)
    return new


def _figures(scorer: LmEval, answers: list[tuple[Scenario, Reply]]) -> Any:
    texts = [(scenario, _scored_text(reply)) for scenario, reply in answers]
    # A failed trial has no likelihoods to give, and leaving it out would flatter the model.
    if any(scenario.continuations and not text for scenario, text in texts):
        return []
    return scorer.figures(texts)


def _scored_text(reply: Reply) -> str:
    is_scored = Ending.of(reply.finish_reason) in (Ending.FINISHED, Ending.CUT_OFF)
    return (reply.text or "") if is_scored else ""
