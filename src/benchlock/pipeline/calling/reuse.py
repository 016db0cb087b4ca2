"""Which of a job's trials earlier answers can finish, and which are left to buy."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import partial

import pyarrow.compute as pc
from pydantic import JsonValue

from benchlock.core.console import note
from benchlock.core.launch import AgentRun, Launch
from benchlock.core.message import Message
from benchlock.core.protocols import CommandResult
from benchlock.core.reply import Reply
from benchlock.core.scenario import Scenario
from benchlock.core.transcript import METADATA, Transcript
from benchlock.core.wording import counted, listed
from benchlock.ledger.archive import Archive
from benchlock.ledger.bookkeeper import Bookkeeper
from benchlock.pipeline.calling.cut_offs import FirstReplies
from benchlock.pipeline.calling.earlier import Earlier, Found, samples
from benchlock.pipeline.selection import Progress, Selection, Target
from benchlock.runner.calls import EarlierAnswers, StoppedError, bought_for_application
from benchlock.runner.endpoint import Endpoint
from benchlock.runner.ordering import TrialId
from benchlock.runner.pacing import Pace
from benchlock.runner.trials import Assignment, TrialRunner
from benchlock.solvers import solver_for
from benchlock.solvers.encoding import Encoder, OfflineContext
from benchlock.store.parquet import rows_of
from benchlock.store.records import ANSWERED, Record
from benchlock.store.reuse import request_sha256
from benchlock.store.runs import OWN
from benchlock.store.store import Store
from benchlock.store.traces import encode_calls, encode_trace, finish_reason
from benchlock.suites.suite import NoSandbox

# Reused answers come faster than the ledger takes them, and would pile up in memory.
_UNSAVED_TRIALS = 100


@dataclass
class _Reusable:
    """What one run can take from earlier ones."""

    earlier: dict[str | None, Earlier]
    """For each model that it uses, and under None for the one under test."""
    found: dict[TrialId, dict[str | None, list[Found]]] = field(default_factory=dict)
    free: set[TrialId] = field(default_factory=set)
    """The trials that buy nothing."""
    calls: dict[TrialId, int] = field(default_factory=dict)
    """How many of a trial's first calls are sure to be reused."""

    def answers(self, trial: TrialId) -> EarlierAnswers:
        found = self.found.get(trial, {}).items()
        by_model = (self.earlier[used].answers(some) for used, some in found)
        return {call: answer for each in by_model for call, answer in each.items()}


class Reuse:
    """Found before the first call, so a job reuses just what its dry run said it would."""

    def __init__(self, selection: Selection) -> None:
        self._selection = selection
        self._shares: dict[Target, _Reusable] = {}
        self._first: dict[Target, FirstReplies] = {}
        self.judged: dict[tuple[str, str], list[tuple[Reply, Scenario]]] = defaultdict(list)
        """By model and condition, the answers that buy nothing, if a judge is to see them."""

    def to_buy(self, target: Target, progress: Progress) -> Progress:
        if not progress.todo:
            return progress
        share = self._shares[target] = self._share(target, progress)
        if not share.found:
            return progress
        todo = [trial for trial in progress.todo if trial not in share.free]
        return replace(progress, todo=todo, reused=share.calls)

    def begun(self, target: Target, progress: Progress) -> dict[TrialId, EarlierAnswers]:
        """The answers for the trials that may also buy. A cluster's workers are sent them."""
        share = self._shares[target]
        answers = {trial: share.answers(trial) for trial in share.found if trial not in share.free}
        if progress.run and self._selection.job.model(target.model).uses:
            for trial, own in _interrupted(self._selection.job.store, progress).items():
                answers[trial] = {**own, **answers.get(trial, {})}
        return answers

    def calls(self, target: Target) -> Mapping[TrialId, int]:
        return self._shares[target].calls

    def first_replies(self, target: Target, progress: Progress) -> FirstReplies:
        """The answers that a run has just reused are its first, and do not make it resumed."""
        return self._first.pop(target, None) or FirstReplies(progress.has_answers)

    def describe(self, target: Target) -> Iterator[str]:
        if not (share := self._shares.get(target)):
            return
        runs = {some[0].run for each in share.found.values() for some in each.values()}
        if runs and not share.calls:
            yield f"reuses answers of {listed(sorted(runs), 2)} wherever a trial goes as it did"
        elif runs:
            more = ", and more wherever a trial goes as it did before"
            is_exact = self._selection.plan.kind == "questions"
            yield (
                f"reuses {counted(sum(share.calls.values()), 'answer')} "
                f"of {listed(sorted(runs), 2)}{more * (not is_exact)}"
            )
        for used, earlier in share.earlier.items():
            if earlier.lacks_revision:
                yield unproven(used or target.model)

    def record(
        self, archive: Archive, unsent: Callable[[Target], Progress], halted: Callable[[], bool]
    ) -> None:
        """Runs the trials that buy nothing. They need no key, allowance, batch or cluster."""
        selection, job = self._selection, self._selection.job
        for target, share in self._shares.items():
            if not share.free:
                continue
            job.store.add_plan(selection.plan, selection.scenarios)
            with archive.holding(slot := selection.slot(target), lambda: not halted()) as held:
                progress = unsent(target)
                todo = [trial for trial in progress.todo if trial in share.free]
                if not (held and todo):
                    continue
                config = job.judge(target.model)
                run = progress.run or selection.new_run(target, dict(config.notes))
                archive.open(slot, run)
                first = self._first[target] = FirstReplies(progress.has_answers)
                endpoint = Endpoint.of(run.model, config, job.config.execution, job.project.root)
                assignment = Assignment(
                    run,
                    job.store.plan(run.plan),
                    endpoint,
                    NoSandbox(),
                    served_as=progress.served_as,
                    earlier=share.answers,
                    buys=False,
                )
                with (
                    closing(Bookkeeper(archive.ledger, "")) as books,
                    closing(TrialRunner(assignment, books, Pace(1, None, halted))) as runner,
                ):
                    for done, trial in enumerate(selection.trials(replace(progress, todo=todo)), 1):
                        if halted() or books.fault:
                            break
                        first.note(runner(*trial))
                        if not done % _UNSAVED_TRIALS:
                            books.flush()
                if books.fault:
                    note(f"{target.model} stopped: {books.fault}")

    def _share(self, target: Target, progress: Progress) -> _Reusable:
        selection, plan = self._selection, self._selection.plan
        subject, uses = selection.subject(target.model), plan.request.models[target.model].uses
        earlier = partial(Earlier, selection.job, plan, target.model, target.purpose)
        moved = subject.seen.readdressed
        share = _Reusable({name: earlier((name or OWN) in moved, name) for name in (None, *uses)})
        if not any(each.sources for each in share.earlier.values()):
            return share
        # A run that has begun is read by its own plan, whatever was amended since.
        own = selection.job.store.plan(progress.run.plan) if progress.run else plan
        solver = solver_for(own, target.model, target.condition)
        named = samples(solver, selection.scenarios.under(target.condition))
        wanted = {f"{named[name]}.{repeat}": (name, repeat) for name, repeat in progress.todo}
        for used, source in share.earlier.items():
            names = progress.used_served_as.get(used, ()) if used else progress.served_as
            for sample, some in source.find(wanted, names).items():
                ordered = source.own_first(some, target.condition)
                share.found.setdefault(wanted[sample], {})[used] = ordered
        if not solver.is_replayable:
            return share
        system = plan.request.conditions[target.condition].system
        for scenario, repeat in selection.trials(replace(progress, todo=list(share.found))):
            trial = scenario.id, repeat
            rehearsal = _Rehearsal(solver.encoder_for(scenario, repeat), share.answers(trial))
            with suppress(StoppedError):
                transcript = solver.solve(scenario, rehearsal)
                if plan.kind == "questions":
                    share.free.add(trial)
                    if plan.scoring.method.judges:
                        seen = replace(scenario, condition_system=system)
                        reply = _reply(trial, transcript, solver.continues, rehearsal.metadata)
                        self.judged[target.model, target.condition].append((reply, seen))
            share.calls[trial] = rehearsal.calls
        return share


def _interrupted(store: Store, progress: Progress) -> Mapping[TrialId, EarlierAnswers]:
    run = progress.run
    assert run
    calls: dict[TrialId, list[Record]] = {trial: [] for trial in progress.todo}
    for segment in store.segments(run):
        for row in rows_of(segment.filter(pc.field("used_model").is_valid()), *Record._fields):
            record = Record(*row)._replace(request=None)
            calls.get((record.scenario_id, record.repeat), []).append(record)
    return {
        trial: bought_for_application(records, store.experiment, run.id)
        for trial, records in calls.items()
        if records
    }


def unproven(model: str) -> str:
    return (
        f"{model} has answered before, and nothing proves that it is still the same model. "
        "From now on, a `revision` in its file would spare the calls that repeat"
    )


@dataclass
class _Rehearsal(OfflineContext):
    """A context that gives only earlier answers, and stops a trial where it needs a new one."""

    encoder: Encoder
    answers: EarlierAnswers
    calls: int = 0
    metadata: Mapping[str, JsonValue] = field(default_factory=dict)
    """Of a service's last answer."""

    def _reply_to(self, body: bytes) -> Message:
        call = request_sha256(body), self.calls + 1
        if not (reply := call in self.answers and self.answers[call].read(self.encoder)):
            raise StoppedError
        self.calls, self.metadata = self.calls + 1, reply.metadata
        return reply.message

    def run(
        self, command: str, files: Mapping[str, str] | None = None, timeout_s: float | None = None
    ) -> CommandResult:
        raise StoppedError

    def launch(self, launch: Launch) -> AgentRun:
        raise StoppedError


def _reply(
    trial: TrialId, transcript: Transcript, continues: bool, metadata: Mapping[str, JsonValue]
) -> Reply:
    """The reply that the parse stage will make of this transcript."""
    is_traced = continues or bool(metadata)
    if metadata:
        transcript = replace(transcript, events=[*transcript.events, METADATA.of(dict(metadata))])
    turns = transcript.turns
    return Reply(
        "",
        *trial,
        ANSWERED,
        text=transcript.answer if is_traced else turns[0].reply.text,
        finish_reason=finish_reason(transcript.ending),
        trace=encode_trace(transcript).decode() if is_traced else None,
        tool_calls=encode_calls(turns[-1].reply.tool_calls),
    )
