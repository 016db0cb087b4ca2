"""Running one trial or one probe of a run, wherever the executor puts it."""

from collections.abc import Callable, Mapping, Sequence, Set
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from benchlock.core.errors import BenchlockError
from benchlock.core.protocols import CallError, Environment
from benchlock.core.scenario import Scenario
from benchlock.core.transcript import Ending, Transcript
from benchlock.ledger.bookkeeper import Bookkeeper
from benchlock.ledger.ledger import Entry
from benchlock.models import OTHER_APIS, Fault
from benchlock.runner.calls import (
    ALLOWANCE_SPENT,
    Caller,
    EarlierAnswers,
    Outcome,
    StoppedError,
    Try,
)
from benchlock.runner.context import Redact, TrialContext, redactor
from benchlock.runner.endpoint import Endpoint
from benchlock.runner.pacing import Overrun, Pace
from benchlock.runner.retries import Doubt, Rejections
from benchlock.runner.served import ServedName
from benchlock.sandbox import SandboxError
from benchlock.sandbox.engines import Sandboxes
from benchlock.scorers.observers.probe import Probe
from benchlock.solvers import solver_for
from benchlock.solvers.encoding import Encoder, judge_encoder, used_encoder
from benchlock.solvers.shell_loop import Script
from benchlock.store.observations import Address
from benchlock.store.plan import Plan
from benchlock.store.records import ANSWERED, LOST, Record, closing_record
from benchlock.store.runs import Run
from benchlock.store.traces import encode_trace
from benchlock.suites.suite import NoSandbox


@dataclass(frozen=True)
class Assignment:
    """All that another machine needs in order to work on a run."""

    run: Run
    plan: Plan
    endpoint: Endpoint | None
    """None for probes that only run code."""
    environment: Environment
    secret_variables: Sequence[str] = ()
    has_answers: bool = False
    served_as: Set[str] = frozenset()
    has_later_turns: bool = False
    earlier: Callable[[tuple[str, int]], EarlierAnswers | None] | None = None
    """Gives the answers that a trial may reuse."""
    buys: bool = True
    probes: Sequence[tuple[Address, Probe]] = ()
    """An observer's run makes these. A probe's place here is handed out in place of a repeat."""
    sandboxes: Sandboxes | None = None
    used_served_as: Mapping[str, Set[str]] = field(default_factory=dict)
    has_only_copies: bool = False


class _UsedPace(Pace):
    """A used model has limits of its own, and stops together with the run."""

    def __init__(self, endpoint: Endpoint, run: Pace) -> None:
        super().__init__(
            endpoint.concurrency, endpoint.requests_per_minute, lambda: not run.is_open()
        )
        self._model, self._run = endpoint.model, run
        self._shared = run.shared.get(endpoint.model)
        self.overran(endpoint.overrun)

    @property
    def overrun(self) -> Overrun | None:
        return self._run.overruns.get(self._model)

    def overran(self, overrun: Overrun | None) -> None:
        """The run keeps it, and passes it on to a cluster's other workers."""
        if overrun:
            self._run.learn({self._model: overrun})

    def enter(self) -> bool:
        if not super().enter():
            return False
        if self._shared and not self._shared.take_turn(self.is_open):
            super().leave(False)
            return False
        return True

    def leave(self, is_answered: bool) -> None:
        super().leave(is_answered)
        if self._shared:
            self._shared.leave(is_answered)

    def stop(self, reason: str) -> None:
        is_shared = reason == ALLOWANCE_SPENT
        self._run.stop(reason if is_shared else f"{self._model}, which it uses: {reason}")


class _Loss(NamedTuple):
    fault: str
    message: str


_Ended = Transcript | bytes | _Loss
"""A solver's transcript, an observer's finding, or why there is neither."""
_Work = Callable[[TrialContext], Transcript | bytes]


class TrialRunner:
    """Safe to share between threads."""

    def __init__(self, assignment: Assignment, books: Bookkeeper, pace: Pace) -> None:
        run, plan, probes = assignment.run, assignment.plan, assignment.probes
        self._assignment, self._books, self._pace = assignment, books, pace
        self._redact = redactor(assignment.environment, assignment.secret_variables)
        self._solver = None if probes else solver_for(plan, run.model, run.condition)
        self._caller = None
        self._used: dict[str, Caller] = {}
        if endpoint := assignment.endpoint:
            encoder = self._solver.encoder if self._solver else judge_encoder(plan, probes[0][1])
            connection = (
                endpoint.connect(encoder.decoding, encoder.model) if assignment.buys else None
            )
            rejections = Rejections(
                endpoint.concurrency,
                assignment.has_answers,
                assignment.has_later_turns,
                assignment.has_only_copies,
            )
            served = ServedName(assignment.served_as, endpoint.config.varies)
            self._caller = Caller(
                run.id, endpoint, connection, encoder, pace, books, rejections, served
            )
            self._used = {name: self._used_caller(each) for name, each in endpoint.uses.items()}
            for name in endpoint.config.uses:
                self._used |= _on_other_apis(self._used[name])

    def _used_caller(self, endpoint: Endpoint) -> Caller:
        assignment = self._assignment
        encoder = used_encoder(assignment.plan, assignment.run.model, endpoint.model)
        names = assignment.used_served_as.get(endpoint.model, ())
        return Caller(
            assignment.run.id,
            endpoint,
            endpoint.connect(encoder.decoding, encoder.model),
            encoder,
            _UsedPace(endpoint, self._pace),
            self._books,
            Rejections(endpoint.concurrency, assignment.has_answers),
            ServedName(names, endpoint.config.varies),
        )

    def __call__(
        self, scenario: Scenario, repeat: int, bought: EarlierAnswers | None = None
    ) -> Outcome:
        """`bought` is what a try of it has paid for since the assignment was made."""
        assignment, caller, pace = self._assignment, self._caller, self._pace
        if solver := self._solver:
            trial, mounts = Try(scenario, repeat), solver.mounts()
            encoder: Encoder | None = solver.encoder_for(scenario, repeat, trial.id)
            work: _Work = partial(TrialContext.transcript, solver=solver)
        else:
            address, probe = assignment.probes[repeat]
            trial, mounts = Try(scenario, 0, address.new_try()), ()
            # One judge's probes may each want another form of reply.
            encoder = judge_encoder(assignment.plan, probe) if caller else None
            work = partial(TrialContext.finding, probe=probe)
        trial.earlier = assignment.earlier((scenario.id, repeat)) if assignment.earlier else None
        if bought:
            trial.earlier = {**bought, **(trial.earlier or {})}
        if caller and encoder and encoder is not caller.encoder:
            caller = replace(caller, encoder=encoder)
        outcome, environment, sandboxes = (
            trial.outcome,
            assignment.environment,
            assignment.sandboxes,
        )
        used = {
            name: replace(
                each, encoder=each.encoder.for_repeat(repeat).for_try(scenario.given, trial.id)
            )
            for name, each in self._used.items()
        }
        with suppress(StoppedError):
            ended = _attempt(
                trial, work, environment, self._redact, sandboxes, caller, mounts, used
            )
            self._hold_if_doubted(trial, ended)
            if not trial.ends_with_call:
                self._books.settle(Entry(assignment.run.id, _closing_record(trial, ended)))
            loss = ended.message if isinstance(ended, _Loss) else None
            outcome.status = LOST if loss else ANSWERED
            outcome.is_cut_off_early = isinstance(ended, Transcript) and ended.is_cut_off_early
            pace.note(loss)
        outcome.stop_reason, outcome.overruns = pace.stop_reason, pace.overruns
        return outcome

    def close(self) -> None:
        for caller in filter(None, (self._caller, *self._used.values())):
            caller.close()

    def _hold_if_doubted(self, trial: Try, ended: _Ended) -> None:
        """A rejection is the trial's own only once such a call of the run has been answered."""
        if not (self._caller and trial.rejection) or isinstance(ended, bytes):
            return
        if isinstance(ended, Transcript):
            is_rejected, is_later = ended.ending is Ending.REJECTED, True
        else:
            is_rejected, is_later = ended.fault == Fault.REJECTED, False
        if is_rejected and not self._caller.rejections.has_worked(is_later):
            self._caller.doubt(Doubt(_closing_record(trial, ended), trial.rejection, is_later))
            raise StoppedError


def _on_other_apis(caller: Caller) -> dict[str, Caller]:
    """An application chooses its API, and may ask for embeddings. The model's limits are shared."""
    callers, model = {}, caller.encoder.model
    for api in OTHER_APIS.get(model.provider, ()):
        with suppress(BenchlockError):  # That API lacks a setting of the model's file.
            encoder = replace(caller.encoder, model=model.model_copy(update={"provider": api}))
            endpoint = replace(caller.endpoint, api=api)
            callers[f"{endpoint.model} {api}"] = replace(
                caller,
                endpoint=endpoint,
                connection=endpoint.connect(encoder.decoding),
                encoder=encoder,
            )
    return callers


def baseline_record(
    environment: Environment, baseline: str, scenario: Scenario, redact: Redact
) -> Record:
    def work(context: TrialContext) -> Transcript:
        return context.transcript(Script(context.workspace.script(baseline)))

    trial = Try(scenario, 0)
    return _closing_record(trial, _attempt(trial, work, environment, redact))


def probe_record(probe: Probe, trial: Try, sandboxes: Sandboxes) -> Record:
    """Like a baseline, a probe that only runs code can do without the ledger."""
    redact = redactor(NoSandbox(), sandboxes.settings.pass_env)
    work = partial(TrialContext.finding, probe=probe)
    return _closing_record(trial, _attempt(trial, work, NoSandbox(), redact, sandboxes))


def _attempt(
    trial: Try,
    work: _Work,
    environment: Environment,
    redact: Redact,
    sandboxes: Sandboxes | None = None,
    caller: Caller | None = None,
    mounts: Sequence[str] = (),
    used: Mapping[str, Caller] | None = None,
) -> _Ended:
    try:
        with environment.open(trial.scenario, mounts) as workspace:
            context = TrialContext(trial, workspace, redact, caller, sandboxes, used or {})
            with closing(context):
                return work(context)
    except SandboxError as error:
        return _Loss("sandbox", redact(str(error)))
    except CallError as error:
        return _Loss(error.fault, str(error))


def _closing_record(trial: Try, ended: _Ended) -> Record:
    close = partial(closing_record, trial.scenario.id, trial.repeat, try_id=trial.id)
    if isinstance(ended, _Loss):
        return close(loss=ended)
    return close(evidence=encode_trace(ended) if isinstance(ended, Transcript) else ended)
