"""The worst that a job could spend, and the allowance that it spends from."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from benchlock.errors import BenchlockError
from benchlock.formats import numbers
from benchlock.ledger.ledger import Allowance, Ledger
from benchlock.pipeline.selection import Progress, Selection, Target
from benchlock.runner.endpoint import Endpoint
from benchlock.runner.prompting import Prompter
from benchlock.tables.records import NANOS_PER_USD, new_id
from benchlock.wording import counted

# What a model writes is sent back to it as text, at up to about this many bytes a token.
_BYTES_PER_TOKEN = 6


@dataclass(frozen=True)
class WorstCase:
    trials: int = 0
    calls: int = 0
    """If every turn is used, and none is retried."""
    nanos: int | None = 0
    attempts: int = 1

    def __add__(self, other: "WorstCase") -> "WorstCase":
        nanos = None if self.nanos is None or other.nanos is None else self.nanos + other.nanos
        attempts = max(self.attempts, other.attempts)
        return WorstCase(self.trials + other.trials, self.calls + other.calls, nanos, attempts)

    def __str__(self) -> str:
        calls = f"{'up to ' if self.calls > self.trials else ''}{counted(self.calls, 'call')}"
        retried = counted(self.calls * self.attempts, "call")
        if self.nanos is None:
            return f"{calls} at an unknown price ({retried} if every attempt fails)"
        worst = f"{calls}, at most {dollars(self.nanos)}"
        return (
            f"{worst} ({retried} and {dollars(self.nanos * self.attempts)} if every attempt fails)"
        )


Consent = Callable[[WorstCase], bool]
"""Decides, where no allowance is granted, whether this one invocation may spend."""


def dollars(nanos: int) -> str:
    return numbers.dollars(nanos / NANOS_PER_USD)


def worst_case(
    selection: Selection, target: Target, progress: Progress, endpoint: Endpoint
) -> WorstCase:
    prompter = Prompter(selection.plan, target.model, target.condition)
    output_bytes = 2 * selection.job.config.sandbox.max_output_bytes
    growth = prompter.max_tokens * _BYTES_PER_TOKEN + output_bytes
    calls = nanos = 0
    for scenario, _ in selection.trials(progress):
        size, turns = len(prompter.body(scenario)), prompter.max_turns(scenario)
        calls += turns
        for turn in range(turns):
            nanos += (
                endpoint.worst_nanos(
                    size + turn * growth, prompter.max_tokens, prompter.has_preamble
                )
                or 0
            )
    known = endpoint.rates is not None or not calls
    return WorstCase(
        len(progress.todo), calls, nanos if known else None, endpoint.execution.max_attempts
    )


def describe(allowance: Allowance) -> str:
    parts = []
    if allowance.max_calls is not None:
        parts.append(f"{allowance.calls:,} of {allowance.max_calls:,} calls")
    if allowance.max_nanos is not None:
        parts.append(f"{dollars(allowance.nanos)} of {dollars(allowance.max_nanos)}")
    return f"{' and '.join(parts)} used"


def require_prices(endpoints: Mapping[str, Endpoint]) -> None:
    if unpriced := [name for name, endpoint in endpoints.items() if endpoint.rates is None]:
        raise BenchlockError(
            f"a dollar cap cannot hold for model {', '.join(unpriced)}, whose price is unknown: "
            "set `price` in its file, or grant --calls alone"
        )


@contextmanager
def allowance_for(
    ledger: Ledger,
    selection: Selection,
    work: Mapping[Target, Progress],
    endpoints: Mapping[str, Endpoint],
    consent: Consent | None,
) -> Iterator[str | None]:
    """The name of the allowance to spend from, or None if there is none."""
    experiment = selection.plan.experiment
    if granted := ledger.allowance(experiment):
        if granted.max_nanos is not None:
            require_prices(endpoints)
        yield experiment
        return
    cases = (
        worst_case(selection, target, work[target], endpoints[target.model]) for target in work
    )
    worst = sum(cases, WorstCase())
    if consent is None or not consent(worst):
        yield None
        return
    once = f"{experiment}/once/{new_id()}"
    ledger.grant(once, worst.calls * worst.attempts, None)
    try:
        yield once
    finally:
        ledger.revoke(once)
