"""Finding, for each trial of a suite scored by `preference`, the reference model's answer."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache

from benchlock.core.hashing import canonical_json
from benchlock.core.reply import Reply
from benchlock.scorers.observers.comparison import SIGN, fingerprint
from benchlock.scorers.preference import Reference
from benchlock.scorers.steps import steps_of
from benchlock.store.plan import Condition, Requests
from benchlock.store.records import ANSWERED, LOST
from benchlock.store.runs import PLANNED, Purpose
from benchlock.store.snapshot import ReportedRun, Snapshot
from benchlock.store.traces import transcript_of

_ByTrial = dict[tuple[str, int], Reference]


class References:
    def __init__(
        self, snapshot: Snapshot, replies: Callable[[Snapshot, ReportedRun], Iterable[Reply]]
    ) -> None:
        self._snapshot, self._replies = snapshot, replies
        self._runs = {each.id: each for each in snapshot.reported_runs}
        self._of_run = cache(self._read)

    def attached(self, reported: ReportedRun, replies: Iterable[Reply]) -> Iterator[Reply]:
        """An amendment may name another reference, so a reply gets that of every version."""
        names = self._snapshot.reference_models
        runs = {name: self._runs_of(name, reported) for name in names if name != reported.model}
        for reply in replies:
            own = Reference(scenario_id=reply.scenario_id, is_self=True)
            found = {name: self._find(runs[name], reply) if name in runs else own for name in names}
            written = {name: each.content() for name, each in found.items()}
            yield reply._replace(against=canonical_json(written)) if written else reply

    def foreseen(self, model: str, condition: str, reused: Iterable[Reply]) -> _ByTrial:
        """The reference's answers that are the same in all its runs, and in one that is to come."""
        cell, found = (model, condition), dict[tuple[str, int], Reference | None]()
        coming = {(each.scenario_id, each.repeat): _answer(each) for each in reused}
        own = (x.id for x in self._runs.values() if x.run and (x.model, x.condition) == cell)
        for run in (*map(self._of_run, own), coming):
            for key, each in run.items():
                found[key] = each if found.get(key, each) == each else None
        return {key: each for key, each in found.items() if each and each.is_known}

    def _find(self, runs: list[_ByTrial], reply: Reply) -> Reference:
        """The first answer or, failing that, the first loss."""
        found = [each[key] for each in runs if (key := (reply.scenario_id, reply.repeat)) in each]
        pending = Reference(scenario_id=reply.scenario_id)
        return min(found, key=lambda each: not each.is_known, default=pending)

    def _runs_of(self, model: str, reported: ReportedRun) -> list[_ByTrial]:
        """The reference model's usable runs, best first. One begun after `reported` comes last.

        A planned run is only ever set against the planned one, which no rerun replaces. Any other
        takes a run that was sent what its own plan would send the reference.
        """
        request = self._request_of(reported)
        # A baseline or an import has no condition, and meets the reference under the first.
        condition = reported.condition
        condition = condition if condition in request.conditions else min(request.conditions)
        outdated = reported.run.outdated if reported.run else []
        runs = [
            each
            for each in self._snapshot.reported_runs
            if each.run and (each.model, each.condition) == (model, condition)
            if each.run.id not in outdated
            if (
                each.kind == PLANNED
                if reported.kind == PLANNED
                else _is_alike(
                    request, each.plan.request, model, condition, reported.purpose is Purpose.IMPORT
                )
            )
        ]
        # `outdated` names no later run. One of the reference by the same command tells those apart.
        beside = next((each for each in runs if _began_with(each, reported)), None)
        if beside and reported.kind != PLANNED:
            runs = [each for each in runs if _is_same_subject(beside, each)]
        later = [each for each in runs if _began_after(each, reported)]
        earlier = [each for each in reversed(runs) if not _began_after(each, reported)]
        earlier.sort(key=lambda each: each.kind != PLANNED)
        first = [self._still_readable(each.id, reported) for each in earlier]
        return first + [self._of_run(each.id) for each in (*earlier, *later)]

    def _request_of(self, reported: ReportedRun) -> Requests:
        """An import's plan has only its own condition. If that is a mere name, take the plan's."""
        request, plans = reported.plan.request, self._snapshot.history.versions
        if (
            reported.purpose is Purpose.IMPORT
            and plans
            and request.conditions[reported.condition] == Condition()
            and not any(reported.condition in each.request.conditions for each in plans)
        ):
            return request.model_copy(update={"conditions": plans[-1].request.conditions})
        return request

    def _still_readable(self, run_id: str, reported: ReportedRun) -> _ByTrial:
        """Less the answers withheld before `reported` began, which no judge could be shown."""
        began = reported.run.began if reported.run else ""
        gone = {
            (trial.scenario_id, trial.repeat)
            for step in self._snapshot.history.steps()
            for trial in step.amendment.withheld
            if trial.run_id == run_id and step.amendment.at < began
        }
        found = self._of_run(run_id)
        return {key: each for key, each in found.items() if key not in gone} if gone else found

    def _read(self, run_id: str) -> _ByTrial:
        withheld = {x.key: x.answer or "" for x in self._snapshot.history.withholdings if x.answer}
        found = {}
        for reply in self._replies(self._snapshot, self._runs[run_id]):
            name = reply.scenario_id
            if reply.key in withheld or reply.key in self._snapshot.history.withheld:
                marks = (x for x in withheld.get(reply.key, "").split() if x.startswith(SIGN))
                one = Reference(scenario_id=name, withheld=next(marks, None), loss="withheld")
            elif reply.status == ANSWERED:
                one = _answer(reply)
            elif reply.status == LOST:
                one = Reference(scenario_id=name, loss=reply.loss)
            else:
                continue
            found[name, reply.repeat] = one
        return found


def _is_same_subject(one: ReportedRun, other: ReportedRun) -> bool:
    """By the plans that they began under, so that no amendment moves a run to another reference."""
    ours, theirs = (each.plan.request.models[each.model] for each in (one, other))
    return ours == theirs and not one.change_between(other, ours)


def _answer(reply: Reply) -> Reference:
    return Reference(scenario_id=reply.scenario_id, steps=steps_of(transcript_of(reply)))


def _began_with(one: ReportedRun, other: ReportedRun) -> bool:
    return bool(one.run and other.run and one.run.invocation == other.run.invocation)


def _began_after(one: ReportedRun, other: ReportedRun) -> bool:
    return bool(one.run and other.run and one.run.invocation > other.run.invocation)


def _is_alike(
    ours: Requests, theirs: Requests, model: str, condition: str, is_import: bool
) -> bool:
    """Whether both send that model the same. With `--models`, ours may not describe it."""
    if (asked := theirs.models.get(model)) is None:
        return False
    apart = {"models", "conditions"}
    if is_import:
        apart.add("repeats")  # It has as many as its file had.
    return (
        ours.model_dump(exclude=apart) == theirs.model_dump(exclude=apart)
        and ours.conditions[condition] == theirs.conditions[condition]
        and ours.models.get(model, asked).sent() == asked.sent()
    )


def fingerprint_of(reply: Reply) -> str:
    return fingerprint(reply.scenario_id, steps_of(transcript_of(reply)))


def with_stand_in(reply: Reply, against: str) -> Reply:
    """For a worst case: an answer of the reference's that is unlike any other."""
    return set_against(reply, against, Reference(scenario_id=reply.scenario_id, steps=[("", "?")]))


def set_against(reply: Reply, against: str, reference: Reference) -> Reply:
    return reply._replace(against=canonical_json({against: reference.content()}))
