"""The worst that a job could spend, and the allowance that it spends from."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from benchlock.core.errors import BenchlockError
from benchlock.core.scenario import Scenario
from benchlock.core.wording import counted
from benchlock.ledger.ledger import Allowance, Ledger
from benchlock.models.images import input_bound
from benchlock.pipeline.selection import Progress, Selection, Target
from benchlock.report.pages import numbers
from benchlock.runner.admission import NO_ROOM_FOR_TRIAL
from benchlock.runner.calls import ALLOWANCE_SPENT
from benchlock.runner.endpoint import Endpoint
from benchlock.runner.pacing import raised
from benchlock.solvers import solver_for
from benchlock.solvers.base import ModelSolver
from benchlock.store.records import NANOS_PER_USD

# What a model writes is sent back to it as text, at up to about this many bytes a token.
BYTES_PER_TOKEN = 6
# What the ledger's integers hold, with room to spare.
_MOST_NANOS = 10**18


@dataclass(frozen=True)
class WorstCase:
    trials: int = 0
    calls: int = 0
    """If every turn is used, and none is retried."""
    nanos: int = 0
    """For the calls that have a price."""
    attempts: int = 1
    unpriced_calls: int = 0

    def __add__(self, other: "WorstCase") -> "WorstCase":
        return WorstCase(
            self.trials + other.trials,
            self.calls + other.calls,
            self.nanos + other.nanos,
            max(self.attempts, other.attempts),
            self.unpriced_calls + other.unpriced_calls,
        )

    @property
    def is_unpriced(self) -> bool:
        return 0 < self.calls == self.unpriced_calls

    def __str__(self) -> str:
        calls = f"{'up to ' if self.calls > self.trials else ''}{counted(self.calls, 'call')}"
        retried = counted(self.calls * self.attempts, "call")
        if self.is_unpriced:
            return f"{calls} at an unknown price ({retried} if every attempt fails)"
        if self.unpriced_calls:
            calls += f": {self.unpriced_calls:,} at an unknown price and, for the rest"
        worst = f"{calls}, at most {dollars(self.nanos)}"
        return (
            f"{worst} ({retried} and {dollars(self.nanos * self.attempts)} if every attempt fails)"
        )


Consent = Callable[[WorstCase], bool]
"""Decides, where no allowance is granted, whether this one invocation may spend."""


def dollars(nanos: int) -> str:
    return numbers.dollars(nanos / NANOS_PER_USD)


def worst_calls(
    selection: Selection, target: Target, endpoint: Endpoint
) -> Callable[[Scenario], list[int]]:
    """Gives the worst cost of each call that a trial may make, or zeros if there is no price."""
    solver = solver_for(selection.plan, target.model, target.condition)
    output_bytes = 2 * selection.job.config.sandbox.max_output_bytes
    # Any call of a suite's own solver may go to the dearest model that it uses.
    own = selection.plan.request.solver
    least = _dearest(solver, endpoint, own.uses, own.max_request_bytes) if own else 0

    def of(scenario: Scenario) -> list[int]:
        encoder = solver.encoder_for(scenario)
        size, most = input_bound(solver.first_request(scenario)), solver.max_request_bytes
        sent = encoder.max_tokens, encoder.has_preamble
        growth = encoder.max_tokens * BYTES_PER_TOKEN
        growth += solver.most_feedback(scenario, output_bytes)
        return worst_used_calls(solver, endpoint, scenario) + [
            max(least, endpoint.worst_nanos(most or size + turn * growth, *sent) or 0)
            for turn in range(solver.max_calls(scenario))
        ]

    return of


def worst_used_calls(solver: ModelSolver, endpoint: Endpoint, scenario: Scenario) -> list[int]:
    """Of the calls that an application or an outside agent writes to the models that it uses."""
    config = endpoint.config
    if (agent := solver.condition.agent) and agent.uses:
        names, calls, size = agent.uses, solver.max_calls(scenario), agent.max_request_bytes
    elif config.uses:
        names, calls, size = config.uses, config.max_calls, config.max_request_bytes
    else:
        return []
    return [_dearest(solver, endpoint, names, size)] * calls


def _dearest(solver: ModelSolver, endpoint: Endpoint, used: Sequence[str], size: int) -> int:
    caps = {name: solver.model.uses[name].generation["max_tokens"] for name in used}
    return max((endpoint.uses[x].worst_nanos(size, caps[x], True) or 0 for x in used), default=0)


def worst_case(
    selection: Selection, target: Target, progress: Progress, endpoint: Endpoint
) -> WorstCase:
    worst_of = worst_calls(selection, target, endpoint)
    calls = nanos = 0
    for scenario, repeat in selection.trials(progress):
        costs = worst_of(scenario)[progress.reused.get((scenario.id, repeat), 0) :]
        calls += len(costs)
        nanos += sum(raised(each, endpoint.overrun) for each in costs)
    unpriced = 0 if all(each.has_worst_case for each in endpoint.with_used) else calls
    return WorstCase(len(progress.todo), calls, nanos, endpoint.execution.max_attempts, unpriced)


def describe(allowance: Allowance) -> str:
    parts = []
    if allowance.max_calls is not None:
        parts.append(f"{allowance.calls:,} of {allowance.max_calls:,} calls")
    if allowance.max_nanos is not None:
        parts.append(f"{dollars(allowance.nanos)} of {dollars(allowance.max_nanos)}")
    return f"{' and '.join(parts)} used"


def explained(
    reason: str, balance: Callable[[], Allowance | None], ledger: Ledger, experiment: str
) -> str:
    """Why calling stopped, with the remedy if the allowance was the cause."""
    lacking = {ALLOWANCE_SPENT: "call", NO_ROOM_FOR_TRIAL: "whole trial"}.get(reason)
    if lacking is None or (allowance := balance()) is None:
        return reason
    remedy = "raise it" if ledger.allowance(experiment) else "it was for this once, so set one"
    return (
        f"the allowance has no room for another {lacking} ({describe(allowance)}); "
        f"{remedy} with `benchlock grant`. A call needs room for its worst case, which "
        "`benchlock run --dry-run` shows"
    )


def require_prices(endpoints: Mapping[str, Endpoint]) -> None:
    endpoints = {one.model: one for each in endpoints.values() for one in each.with_used}
    if unpriced := [name for name, endpoint in endpoints.items() if endpoint.rates is None]:
        raise BenchlockError(
            f"a dollar cap cannot hold for model {', '.join(unpriced)}, whose price is unknown: "
            "set `price` in its file, or grant --calls alone"
        )
    for name, endpoint in endpoints.items():
        if endpoint.unbounded:
            raise BenchlockError(
                f"a dollar cap cannot hold for model {name}, as a call could cost any amount: "
                f"{endpoint.unbounded}. Change that in its file, or grant --calls alone"
            )


@contextmanager
def allowance_for(
    ledger: Ledger,
    selection: Selection,
    work: Mapping[Target, Progress],
    endpoints: Mapping[str, Endpoint],
    consent: Consent | None,
    judging: WorstCase,
) -> Iterator[str | None]:
    """The name of the allowance to spend from, or None. `endpoints` include the judges."""
    experiment = selection.plan.experiment
    if granted := ledger.allowance(experiment):
        if granted.max_nanos is not None:
            require_prices(endpoints)
        yield experiment
        return
    cases = (
        worst_case(selection, target, work[target], endpoints[target.model]) for target in work
    )
    worst = sum(cases, judging)
    if consent is None or not consent(worst):
        yield None
        return
    nanos = None if worst.is_unpriced else min(worst.nanos, _MOST_NANOS)
    once = ledger.grant_once(experiment, worst.calls * worst.attempts, nanos)
    try:
        yield once
    finally:
        ledger.revoke(once)
