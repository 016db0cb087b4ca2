"""Running one trial of a run, wherever the executor puts it."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from benchlock.authoring import Scenario
from benchlock.ledger.bookkeeper import Bookkeeper
from benchlock.ledger.ledger import Entry
from benchlock.plan.plan import Plan
from benchlock.plan.runs import Run
from benchlock.providers import Failure
from benchlock.runner.agent import Redact, converse, play
from benchlock.runner.calls import Caller, StoppedError, Try
from benchlock.runner.endpoint import Endpoint
from benchlock.runner.pacing import Overrun, Pace
from benchlock.runner.prompting import Prompter
from benchlock.sandbox import SandboxError
from benchlock.suites.suite import REDACTED, SHORTEST_SECRET, Arena, Trace, Workbench
from benchlock.tables.hashing import canonical_json
from benchlock.tables.records import ANSWERED, LOST, PENDING, Record, closing_record

SANDBOX_FAULT = "sandbox"


@dataclass(frozen=True)
class Assignment:
    """All that another machine needs in order to work on a run."""

    run: Run
    plan: Plan
    endpoint: Endpoint
    arena: Arena | None = None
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
        prompter = Prompter(assignment.plan, run.model, run.condition)
        self._caller = Caller(run.id, endpoint, endpoint.connect(), prompter, pace, books)

    def __call__(self, scenario: Scenario, repeat: int) -> Outcome:
        trial, pace, arena = Try(scenario, repeat), self._caller.pace, self._assignment.arena
        try:
            loss = self._act(trial, arena) if arena else self._ask(trial)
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
        reply = self._caller.ask(trial, self._caller.prompter.body(trial.scenario))
        return reply.message if isinstance(reply, Failure) else None

    def _act(self, trial: Try, arena: Arena) -> str | None:
        redact = redactor(arena, self._assignment.secret_variables)
        record = _closing(
            arena, trial, redact, lambda bench: converse(self._caller, trial, bench, redact)
        )
        self._caller.books.settle(Entry(self._caller.run_id, record))
        return record.message


def baseline_record(arena: Arena, baseline: str, scenario: Scenario, redact: Redact) -> Record:
    return _closing(arena, Try(scenario, 0), redact, lambda bench: play(baseline, bench, redact))


def redactor(arena: Arena, variables: Sequence[str]) -> Redact:
    values = (os.environ.get(name, "").strip() for name in variables)
    secrets = sorted(
        (each for each in values if len(each) >= SHORTEST_SECRET), key=len, reverse=True
    )

    def redact(text: str) -> str:
        for secret in secrets:
            text = text.replace(secret, REDACTED)
        return arena.redact(text)

    return redact


def _closing(
    arena: Arena, trial: Try, redact: Redact, work: Callable[[Workbench], Trace | Failure]
) -> Record:
    close = partial(closing_record, trial.scenario.id, trial.repeat, try_id=trial.id)
    try:
        with arena.open(trial.scenario) as bench:
            result = work(bench)
    except SandboxError as error:
        return close(loss=(SANDBOX_FAULT, redact(str(error))))
    if isinstance(result, Failure):
        return close(loss=(result.fault.value, result.message))
    return close(evidence=canonical_json(result).encode())
