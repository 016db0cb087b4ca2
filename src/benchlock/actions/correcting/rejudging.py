"""Recorded replies under any version of the scoring, and the audit of amendments by them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from benchlock.authoring import Verdict
from benchlock.pipeline.score import STOPPED
from benchlock.plan.drift import drift
from benchlock.plan.history import FAILED, PASSED, UNJUDGED
from benchlock.plan.plan import Plan
from benchlock.plan.roster import Entrant, Roster
from benchlock.plan.runs import Purpose
from benchlock.suites.grading import SuiteFaultError, SuiteStoppedError
from benchlock.suites.guarded import GuardedGrader
from benchlock.tables.derived import ANSWERS, Reply
from benchlock.tables.parquet import rows_of
from benchlock.tables.records import ANSWERED, PENDING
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
    trials, withheld = replace(entrant, scenarios=scenarios).trials(), roster.history.withheld
    return GuardedGrader(plan.scoring.method).judge(
        (reply, scenario) if reply.status == ANSWERED and reply[:3] not in withheld else None
        for (scenario, _), reply in zip(trials, replies, strict=True)
    )


def marks(roster: Roster, entrant: Entrant, replies: Sequence[Reply], plan: Plan) -> str:
    """A run's verdicts, as an amendment stores them."""
    withheld = roster.history.withheld
    verdicts = rejudge(roster, entrant, replies, plan, roster.store.scenarios(plan))
    return "".join(
        _mark(verdict, withheld.get(reply[:3]))
        for reply, verdict in zip(replies, verdicts, strict=True)
    )


def _mark(verdict: Judged, on_record: bool | None) -> str:
    if isinstance(verdict, SuiteStoppedError):
        return STOPPED
    passed = verdict.passed if isinstance(verdict, Verdict) else on_record
    return {True: PASSED, False: FAILED, None: UNJUDGED}[passed]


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
    history = roster.history
    for amendment, *_ in history.steps():
        if (stated := amendment.replaced.get(entrant.id)) is None:
            continue
        before = history.before(amendment)
        # What was withheld later can no longer be judged by this version.
        later = history.withheld.keys() - before.withheld.keys()
        # A hang that is on record is not waited for again.
        judged = [
            reply._replace(status=PENDING) if stated[place : place + 1] == STOPPED else reply
            for place, reply in enumerate(replies)
        ]
        rebuilt = marks(roster, entrant, judged, before.judge_of(entrant.plan))
        differing = [
            reply.scenario_id
            for reply, then, now in zip(replies, stated, rebuilt, strict=False)
            if then not in (UNJUDGED, STOPPED, now)
            and reply[:3] not in later
            and not _has_rival_answer(roster, entrant, reply)
        ]
        if differing or len(stated) != len(replies):
            yield (
                f"version {amendment.number - 1} of the plan does not give the verdicts that "
                f"amendment {amendment.number} replaced, for {entrant.id}"
                + (f" on scenario {differing[0]}" if differing else "")
            )


def _has_rival_answer(roster: Roster, entrant: Entrant, reply: Reply) -> bool:
    """A merge can bring an earlier answer from another clone, which then stands."""
    run, store = entrant.run, roster.store
    assert run
    segments = (store.segment(run, store.folder / run.folder / name) for name in entrant.segments)
    rows = (row for each in segments for row in rows_of(each, "scenario_id", "repeat", "status"))
    return sum(row == (reply.scenario_id, reply.repeat, ANSWERED) for row in rows) > 1
