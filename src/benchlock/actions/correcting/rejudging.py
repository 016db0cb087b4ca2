"""Recorded replies under any version of the scoring, and the audit of amendments by them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import groupby

from benchlock.authoring import Verdict
from benchlock.pipeline.score import verdict_on_reply
from benchlock.plan.drift import drift
from benchlock.plan.history import FAILED, PASSED, UNJUDGED, History
from benchlock.plan.plan import Plan
from benchlock.plan.roster import Entrant, Roster
from benchlock.plan.runs import Purpose
from benchlock.suites.grading import Grader, Parsed, SuiteFaultError
from benchlock.tables.derived import ANSWERS, Reply
from benchlock.tables.parquet import rows_of
from benchlock.tables.records import ANSWERED
from benchlock.tables.scenarios import Scenarios

Judged = Verdict | SuiteFaultError | None
"""None for a trial with no answer, or whose answer is withheld."""


def recorded_replies(roster: Roster) -> Iterator[tuple[Entrant, list[Reply]]]:
    """One recorded run at a time, from the table that the parse stage wrote."""
    entrants = {entrant.id: entrant for entrant in roster.entrants if entrant.run}
    batches = ANSWERS.batches(roster.store.table(ANSWERS))
    replies = (Reply._make(row) for batch in batches for row in rows_of(batch, *Reply._fields))
    for run_id, own in groupby(replies, lambda reply: reply.run_id):
        if run_id in entrants:
            yield entrants[run_id], list(own)


def rejudge(
    roster: Roster, entrant: Entrant, replies: Sequence[Reply], plan: Plan, scenarios: Scenarios
) -> Iterator[Judged]:
    grader, trials = Grader(plan.scoring.method), replace(entrant, scenarios=scenarios).trials()
    for (scenario, _), reply in zip(trials, replies, strict=True):
        if reply.status != ANSWERED or reply[:3] in roster.history.withheld:
            yield None
            continue
        try:
            parsed = Parsed() if reply.trace else grader.parse(reply.text)
            yield verdict_on_reply(grader, reply, parsed, scenario)
        except SuiteFaultError as fault:
            yield fault


def marks(roster: Roster, entrant: Entrant, replies: Sequence[Reply], plan: Plan) -> str:
    """A run's verdicts, as an amendment stores them."""
    withheld = roster.history.withheld
    verdicts = rejudge(roster, entrant, replies, plan, roster.store.scenarios(plan))
    passes = (
        verdict.passed if isinstance(verdict, Verdict) else withheld.get(reply[:3])
        for reply, verdict in zip(replies, verdicts, strict=True)
    )
    return "".join({True: PASSED, False: FAILED, None: UNJUDGED}[each] for each in passes)


def amendment_faults(roster: Roster) -> Iterator[str]:
    """Every earlier version must still give the verdicts that were recorded as it was replaced."""
    history, store = roster.history, roster.store
    for run in roster.runs:
        if run.purpose is Purpose.PLANNED and history.version_of(store.plan(run.plan)) is None:
            yield f"the planned run {run.id} ran under a plan that no amendment leads to"
    for amendment, old, new in history.steps():
        if sent := drift(old, store.scenarios(old), new, store.scenarios(new)).sent:
            yield f"amendment {amendment.number} changes what was sent: {sent[0]}"
        for run_id in sorted(amendment.replaced.keys() - roster.recorded.segments.keys()):
            yield f"amendment {amendment.number} counts the run {run_id}, which is missing"
    for entrant, replies in recorded_replies(roster) if history.amendments else ():
        yield from _run_faults(roster, entrant, replies)


def _run_faults(roster: Roster, entrant: Entrant, replies: Sequence[Reply]) -> Iterator[str]:
    history, store = roster.history, roster.store
    rebuilt = cache(lambda plan_hash: marks(roster, entrant, replies, store.plan(plan_hash)))
    for number, amendment in enumerate(history.amendments, start=1):
        if (stated := amendment.replaced.get(entrant.id)) is None:
            continue
        judge = History(history.versions[:number]).judge_of(entrant.plan)
        # What was withheld later can no longer be judged by this version.
        later = {trial.key for each in history.amendments[number:] for trial in each.withheld}
        differing = [
            reply.scenario_id
            for reply, then, now in zip(replies, stated, rebuilt(judge.hash), strict=False)
            if then not in (UNJUDGED, now) and reply[:3] not in later
        ]
        if differing or len(stated) != len(replies):
            yield (
                f"version {number - 1} of the plan does not give the verdicts that amendment "
                f"{number} replaced, for {entrant.id}"
                + (f" on scenario {differing[0]}" if differing else "")
            )
