"""Recorded replies under any version of the scoring, and the audit of amendments by them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from benchlock.core.reply import Reply
from benchlock.core.verdict import Verdict
from benchlock.pipeline.corrections.caps import is_restarted, shows_answer, without_raised_caps
from benchlock.pipeline.score import STOPPED
from benchlock.report.votes import Ballot, deciding_trials
from benchlock.scorers.grading import SuiteStoppedError
from benchlock.scorers.guarded import Graded, GuardedGrader
from benchlock.store.derived import ANSWERS, as_replies
from benchlock.store.drift import drift
from benchlock.store.history import FAILED, PASSED, UNJUDGED
from benchlock.store.parquet import rows_of
from benchlock.store.plan import Plan
from benchlock.store.records import ANSWERED, PENDING
from benchlock.store.runs import Purpose
from benchlock.store.scenarios import Scenarios
from benchlock.store.snapshot import ReportedRun, Snapshot

Judged = Graded | None
"""None for a trial with no answer, or whose answer is withheld."""


def recorded_replies(snapshot: Snapshot) -> Iterator[tuple[ReportedRun, list[Reply]]]:
    """One recorded run at a time, from the table that the parse stage wrote."""
    reported_runs = {reported.id: reported for reported in snapshot.reported_runs if reported.run}
    chunks = ANSWERS.chunks(snapshot.store.table(ANSWERS))
    replies = (reply for chunk in chunks for reply in as_replies(chunk))
    for run_id, own in groupby(replies, lambda reply: reply.run_id):
        if run_id in reported_runs:
            yield reported_runs[run_id], list(own)


def rescore(
    snapshot: Snapshot,
    reported: ReportedRun,
    replies: Sequence[Reply],
    plan: Plan,
    scenarios: Scenarios,
) -> Iterator[Judged]:
    trials = replace(reported, scenarios=scenarios.under(reported.wording)).trials()
    withheld = snapshot.history.withheld
    return GuardedGrader(plan.scoring.method).judge(
        (reply, scenario) if reply.status == ANSWERED and reply.key not in withheld else None
        for (scenario, _), reply in zip(trials, replies, strict=True)
    )


class Marks(NamedTuple):
    """A run's verdicts, as an amendment stores them."""

    text: str
    partial: dict[int, float]
    winners: dict[str, int]


def marks(snapshot: Snapshot, reported: ReportedRun, replies: Sequence[Reply], plan: Plan) -> Marks:
    verdicts = list(rescore(snapshot, reported, replies, plan, snapshot.store.scenarios(plan)))
    text, partial = [], dict[int, float]()
    for place, (reply, verdict) in enumerate(zip(replies, verdicts, strict=True)):
        on_record = snapshot.history.withheld.get(reply.key)
        value = verdict.score if isinstance(verdict, Verdict) else on_record
        if value is None:
            text.append(STOPPED if isinstance(verdict, SuiteStoppedError) else UNJUDGED)
        else:
            text.append(PASSED if value == 1 else FAILED)
            partial |= {place: value} if value % 1 else {}
    return Marks("".join(text), partial, _winners(snapshot, reported, replies, verdicts, plan))


def _winners(
    snapshot: Snapshot,
    reported: ReportedRun,
    replies: Sequence[Reply],
    verdicts: Sequence[Judged],
    plan: Plan,
) -> dict[str, int]:
    method, history = plan.scoring.method, snapshot.history
    if max(reported.repeats) == 1 or not any(each.vote for each in method.members):
        return {}
    trials = list(zip(replies, verdicts, strict=True))
    answers = GuardedGrader(method).parse(
        reply if isinstance(verdict, Verdict) else None for reply, verdict in trials
    )
    ballots = []
    for place, ((reply, verdict), parsed) in enumerate(zip(trials, answers, strict=True)):
        if isinstance(verdict, Verdict):
            answer, cause = parsed and parsed.answer, None if verdict.passed else verdict.cause
            ballots.append(Ballot(place, reply.scenario_id, answer or None, cause, verdict.passed))
        elif (value := history.withheld.get(reply.key)) is not None:
            ballots.append(Ballot(place, reply.scenario_id, None, "withheld", value == 1))
    decided = deciding_trials(method, ballots, history, reported.id)
    return {ballot.scenario_id: winner for ballot, winner in decided}


def amendment_faults(snapshot: Snapshot) -> Iterator[str]:
    """Every earlier version must still give the verdicts that were recorded as it was replaced."""
    history, store = snapshot.history, snapshot.store
    for run in snapshot.runs:
        if run.purpose is Purpose.PLANNED and history.version_of(store.plan(run.plan)) is None:
            yield f"the planned run {run.id} ran under a plan that no amendment leads to"
    for amendment, old, new in history.steps():
        uncapped = without_raised_caps(old, new, store.scenarios(new))
        if sent := drift(old, store.scenarios(old), uncapped, store.scenarios(new)).sent:
            yield f"amendment {amendment.number} changes what was sent: {sent[0]}"
        for run_id in sorted(amendment.replaced.keys() - snapshot.recorded.segments.keys()):
            yield f"amendment {amendment.number} counts the run {run_id}, which is missing"
    for reported, replies in recorded_replies(snapshot) if history.amendments else ():
        yield from _run_faults(snapshot, reported, replies)


def _run_faults(
    snapshot: Snapshot, reported: ReportedRun, replies: Sequence[Reply]
) -> Iterator[str]:
    history = snapshot.history
    for amendment, old, new in history.steps():
        if (stated := amendment.replaced.get(reported.id)) is None:
            continue
        if is_restarted(reported, old, new) and any(
            then != UNJUDGED
            and shows_answer(reply)
            and not _has_rival_answer(snapshot, reported, reply)
            for reply, then in zip(replies, stated, strict=False)
        ):
            yield f"amendment {amendment.number} restarts {reported.id}, which had answered"
        before = history.before(amendment)
        # What was withheld later can no longer be judged by this version.
        later = (history.withheld.keys() - before.withheld.keys()) | history.unjudged.keys()
        # A hang that is on record is not waited for again.
        judged = [
            reply._replace(status=PENDING) if stated[place : place + 1] == STOPPED else reply
            for place, reply in enumerate(replies)
        ]
        rebuilt = marks(snapshot, reported, judged, before.scoring_plan_of(reported.plan))
        partial = amendment.partial.get(reported.id, {})
        differing = [
            reply.scenario_id
            for place, (reply, then) in enumerate(zip(replies, stated, strict=False))
            if then not in (UNJUDGED, STOPPED)
            and (then, partial.get(place)) != (rebuilt.text[place], rebuilt.partial.get(place))
            and reply.key not in later
            and not _has_rival_answer(snapshot, reported, reply)
        ]
        if winners := amendment.winners.get(reported.id):
            # A vote can be counted again only while it has the same answers.
            changed = {
                reply.scenario_id
                for reply, then, now in zip(replies, stated, rebuilt.text, strict=False)
                if then != now or reply.key in history.withheld
            }
            recounted = [
                reply
                for reply in replies
                if (name := reply.scenario_id) not in changed
                and winners.get(name) != rebuilt.winners.get(name)
            ]
            changed |= {
                x.scenario_id for x in recounted if _has_rival_answer(snapshot, reported, x)
            }
            differing += (each.scenario_id for each in recounted if each.scenario_id not in changed)
        if differing or len(stated) != len(replies):
            yield (
                f"version {amendment.number - 1} of the plan does not give the verdicts that "
                f"amendment {amendment.number} replaced, for {reported.id}"
                + (f" on scenario {differing[0]}" if differing else "")
            )


def _has_rival_answer(snapshot: Snapshot, reported: ReportedRun, reply: Reply) -> bool:
    """Whether a merge brought in a second answer to the trial, which may replace the first."""
    run, store = reported.run, snapshot.store
    assert run
    segments = (store.segment(run, store.folder / run.folder / name) for name in reported.segments)
    rows = (row for each in segments for row in rows_of(each, "scenario_id", "repeat", "status"))
    return sum(row == (reply.scenario_id, reply.repeat, ANSWERED) for row in rows) > 1
