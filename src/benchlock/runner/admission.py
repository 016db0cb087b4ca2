"""When a trial may start, so that an allowance pays for finished trials and its dollars hold.

The ledger enforces the cap, call by call. This only holds trials back, in the process that hands
them out: each running trial has a claim on the allowance, and another starts if its own fits too.
"""

import math
import os
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from statistics import median_low
from typing import NamedTuple

from benchlock.core.scenario import Scenario
from benchlock.ledger.database import LedgerError
from benchlock.ledger.ledger import Allowance
from benchlock.runner.calls import ALLOWANCE_SPENT, Outcome
from benchlock.runner.endpoint import Endpoint
from benchlock.runner.pacing import Pace
from benchlock.store.records import ANSWERED

NO_ROOM_FOR_TRIAL = "the allowance would not see another trial to its end"
# A call claims this many worst cases until its model has answered, as the server may ignore limits.
_UNTRIED_MARGIN = 64
# And this many of its raised worst case, once the model has cost more than was reserved.
_OVERRUN_MARGIN = 4
# A trial claims this many times what the longest finished one took, if that is under its worst.
_LENGTH_MARGIN = 2
_POLL_S = 0.1


class Need(NamedTuple):
    calls: float
    nanos: float


@dataclass(eq=False, slots=True)
class Ticket:
    """A trial, and its claim while it runs."""

    scenario: Scenario
    repeat: int
    model: str
    worst: list[int] | None = None
    """Of each call that it may make. Worked out only where a claim needs it."""
    states_cost: bool = False
    """A function spends what it likes, so its worst case says nothing until it has answered."""


class Admission:
    """Shared by all the models that spend from one allowance."""

    def __init__(self, balance: Callable[[], Allowance | None]) -> None:
        self.changed = threading.Condition()
        self._balance = balance
        self._claims: dict[Ticket, Need] = {}
        self._margins: dict[str, int] = defaultdict(lambda: _UNTRIED_MARGIN)
        # By model. Dollars are in worst cases of the first call, so they carry to another price.
        self._finished: dict[str, list[Need]] = defaultdict(list)
        self._room = Need(math.inf, math.inf)
        self._measure_room()

    def is_at_risk(self, model: str, pace: Pace) -> bool:
        """Whether the model's calls might pass a dollar cap despite their reservations."""
        return self._room.nanos < math.inf and (self._margins[model] > 1 or bool(pace.overrun))

    def admit(self, ticket: Ticket, worst: list[int], pace: Pace) -> bool:
        """False if the trial must wait. If waiting cannot help, `pace` is stopped."""
        if not self._claims:
            self._measure_room()
        claim, likely = self._estimate(ticket.model, worst, pace)
        is_untried = self._margins[ticket.model] > 1
        is_blind = is_untried and (ticket.states_cost or (worst == [0] and self._room.nanos > 0))
        has_company = any(each.model == ticket.model for each in self._claims)
        if is_blind and has_company and self._room.nanos < math.inf:
            return False
        if not self._fits(claim, *self._claims.values()):
            # A question cannot be left half done, so it waits only for its own model.
            if has_company or (len(worst) > 1 and self._claims):
                return False
            if not self._fits(likely):
                pace.stop(NO_ROOM_FOR_TRIAL if len(worst) > 1 else ALLOWANCE_SPENT)
                return False
        self._claims[ticket] = claim
        return True

    def release(self, ticket: Ticket, outcome: Outcome, priced: bool) -> None:
        self._claims.pop(ticket, None)
        calls, nanos = self._room
        self._room = Need(calls - outcome.calls, nanos - outcome.charged_nanos * priced)
        answered = outcome.status == ANSWERED
        # Failures lower the margin too, or an outage would be met one trial at a time.
        self._margins[ticket.model] = 1 if answered else max(1, self._margins[ticket.model] // 4)
        if answered and outcome.calls and ticket.worst and len(ticket.worst) > 1:
            relative = outcome.peak_nanos / ticket.worst[0] if ticket.worst[0] else 0
            self._finished[ticket.model].append(Need(outcome.calls, relative))
        self.changed.notify_all()

    def _estimate(self, model: str, worst: list[int], pace: Pace) -> tuple[Need, Need]:
        """What to set aside for a trial, and the least with which it is worth starting alone."""
        most = Need(len(worst), sum(map(pace.raised, worst)))
        first = pace.raised(worst[0])
        claim, likely = most, Need(0, first if pace.overrun else 0)
        finished = self._finished[model] or [n for each in self._finished.values() for n in each]
        if finished:
            calls, relative = zip(*finished, strict=True)
            claim = Need(
                min(most.calls, _LENGTH_MARGIN * max(calls)),
                min(most.nanos, _LENGTH_MARGIN * max(relative) * worst[0]),
            )
            likely = Need(
                min(most.calls, median_low(calls)), min(most.nanos, median_low(relative) * worst[0])
            )
        margin = _OVERRUN_MARGIN if pace.overrun else self._margins[model]
        return Need(claim.calls, max(claim.nanos, margin * first)), likely

    def _fits(self, *needs: Need) -> bool:
        totals = map(sum, zip(*needs, strict=True))
        return all(total <= max(room, 0) for total, room in zip(totals, self._room, strict=True))

    def _measure_room(self) -> None:
        # A ledger that fails is reported by the next reservation.
        with suppress(LedgerError):
            if found := self._balance():
                self._room = Need(
                    math.inf if found.max_calls is None else found.max_calls - found.calls,
                    math.inf if found.max_nanos is None else found.max_nanos - found.nanos,
                )


def pace_of(endpoint: Endpoint | None, halted: Callable[[], bool]) -> Pace:
    """Work that asks no model keeps every core busy."""
    if endpoint is None:
        return Pace(os.cpu_count() or 1, None, halted)
    return Pace(endpoint.concurrency, endpoint.requests_per_minute, halted)


@dataclass
class TrialQueue:
    """One run's trials, handed out in order as they are admitted. Safe to share between threads."""

    admission: Admission
    endpoint: Endpoint | None
    """None where no model is asked."""
    pace: Pace
    trials: Iterable[tuple[Scenario, int]]
    max_calls: Callable[[Scenario], int]
    worst_calls: Callable[[Scenario], list[int]]
    report: Callable[[Outcome], None]
    reused: Mapping[tuple[str, int], int] = field(default_factory=dict)
    """By trial, how many of its first calls have an earlier answer, and so need no room."""

    def __post_init__(self) -> None:
        endpoint = self.endpoint
        self.model = endpoint.model if endpoint else ""
        self.priced = bool(endpoint and endpoint.has_worst_case)
        states_cost = self.priced and bool(endpoint and endpoint.application)
        self._unseen = (Ticket(*each, self.model, states_cost=states_cost) for each in self.trials)
        self._waiting: deque[Ticket] = deque()

    def take(self, wait: bool = True) -> Ticket | None:
        """None once there is no more to start or, without `wait`, if the next must wait."""
        with self.admission.changed:
            while self.pace.is_open() and (ticket := self._next()):
                if self._admits(ticket):
                    return self._waiting.popleft()
                if not wait:
                    break
                self.admission.changed.wait(_POLL_S)
        return None

    def done(self, ticket: Ticket, outcome: Outcome) -> None:
        self.pace.learn(outcome.overruns)
        with self.admission.changed:
            self.admission.release(ticket, outcome, self.priced)
        self.report(outcome)

    def put_back(self, tickets: Iterable[Ticket]) -> None:
        with self.admission.changed:
            self._waiting.extend(tickets)

    def _next(self) -> Ticket | None:
        if not self._waiting and (ticket := next(self._unseen, None)):
            self._waiting.append(ticket)
        return self._waiting[0] if self._waiting else None

    def _admits(self, ticket: Ticket) -> bool:
        at_risk = self.priced and self.admission.is_at_risk(self.model, self.pace)
        if self.max_calls(ticket.scenario) == 1 and not at_risk:
            return True  # Its one reservation is all that it needs.
        reused = self.reused.get((ticket.scenario.id, ticket.repeat), 0)
        ticket.worst = ticket.worst or self.worst_calls(ticket.scenario)[reused:]
        return not ticket.worst or self.admission.admit(ticket, ticket.worst, self.pace)
