"""Running one trial of a run, wherever the executor puts it."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from benchlock.core.scenario import Scenario
from benchlock.ledger.bookkeeper import Bookkeeper
from benchlock.ledger.ledger import Entry
from benchlock.providers import Failure
from benchlock.runner.calls import Caller, StoppedError, Try
from benchlock.runner.encoding import Encoder
from benchlock.runner.endpoint import Endpoint
from benchlock.runner.pacing import Overrun, Pace
from benchlock.sandbox import SandboxError
from benchlock.solvers.shell_loop import Redact, converse, play
from benchlock.store.hashing import canonical_json
from benchlock.store.plan import Plan
from benchlock.store.records import ANSWERED, LOST, PENDING, Record, closing_record
from benchlock.store.runs import Run
from benchlock.suites.suite import REDACTED, SHORTEST_SECRET, Environment, Trace, Workspace

SANDBOX_FAULT = "sandbox"


@dataclass(frozen=True)
class Assignment:
    """All that another machine needs in order to work on a run."""

    run: Run
    plan: Plan
    endpoint: Endpoint
    environment: Environment | None = None
    secret_variables: Sequence[str] = ()


class Outcome(NamedTuple):
    status: str
    calls: int
    charged_nanos: int
    stop_reason: str | None = None
    peak_nanos: int = 0
    overrun: Overrun | None = None


class TrialRunner:
    """Safe to share between threads."""

    def __init__(self, assignment: Assignment, books: Bookkeeper, pace: Pace) -> None:
        run, endpoint = assignment.run, assignment.endpoint
        self._assignment = assignment
        encoder = Encoder(assignment.plan, run.model, run.condition)
        self._caller = Caller(run.id, endpoint, endpoint.connect(), encoder, pace, books)

    def __call__(self, scenario: Scenario, repeat: int) -> Outcome:
        trial, pace, environment = (
            Try(scenario, repeat),
            self._caller.pace,
            self._assignment.environment,
        )
        try:
            loss = self._act(trial, environment) if environment else self._ask(trial)
        except StoppedError:
            status = PENDING
        else:
            status = LOST if loss else ANSWERED
            pace.note(loss)
        return Outcome(
            status,
            trial.calls,
            trial.charged_nanos,
            pace.stop_reason,
            trial.peak_nanos,
            pace.overrun,
        )

    def close(self) -> None:
        self._caller.connection.close()

    def _ask(self, trial: Try) -> str | None:
        reply = self._caller.ask(trial, self._caller.encoder.body(trial.scenario))
        return reply.message if isinstance(reply, Failure) else None

    def _act(self, trial: Try, environment: Environment) -> str | None:
        redact = redactor(environment, self._assignment.secret_variables)
        record = _closing(
            environment,
            trial,
            redact,
            lambda workspace: converse(self._caller, trial, workspace, redact),
        )
        self._caller.books.settle(Entry(self._caller.run_id, record))
        return record.message


def baseline_record(
    environment: Environment, baseline: str, scenario: Scenario, redact: Redact
) -> Record:
    return _closing(
        environment, Try(scenario, 0), redact, lambda workspace: play(baseline, workspace, redact)
    )


def redactor(environment: Environment, variables: Sequence[str]) -> Redact:
    values = (os.environ.get(name, "").strip() for name in variables)
    secrets = sorted(
        (each for each in values if len(each) >= SHORTEST_SECRET), key=len, reverse=True
    )

    def redact(text: str) -> str:
        for secret in secrets:
            text = text.replace(secret, REDACTED)
        return environment.redact(text)

    return redact


def _closing(
    environment: Environment,
    trial: Try,
    redact: Redact,
    work: Callable[[Workspace], Trace | Failure],
) -> Record:
    close = partial(closing_record, trial.scenario.id, trial.repeat, try_id=trial.id)
    try:
        with environment.open(trial.scenario) as workspace:
            result = work(workspace)
    except SandboxError as error:
        return close(loss=(SANDBOX_FAULT, redact(str(error))))
    if isinstance(result, Failure):
        return close(loss=(result.fault.value, result.message))
    return close(evidence=canonical_json(result).encode())
