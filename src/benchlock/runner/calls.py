"""One turn of a trial: reserve, send and settle, as often as the policy allows."""

import random
from dataclasses import dataclass, field

from benchlock.core.message import Usage
from benchlock.core.scenario import Scenario
from benchlock.ledger.bookkeeper import Bookkeeper
from benchlock.ledger.ledger import Entry
from benchlock.providers import Completion, Failure, Fault
from benchlock.providers.connection import Connection, Exchange
from benchlock.providers.policy import POLICY
from benchlock.runner.encoding import Encoder
from benchlock.runner.endpoint import Endpoint
from benchlock.runner.pacing import Overrun, Pace
from benchlock.store.hashing import canonical_json
from benchlock.store.records import ANSWERED, LOST, Record, new_id, now_us

ABANDONED = "abandoned"
ALLOWANCE_SPENT = "the allowance is used up"
_LONGEST_BACKOFF_S = 60


class StoppedError(Exception):
    """Calling has stopped, so the trial stays pending."""


@dataclass(slots=True)
class Try:
    """One go at a trial."""

    scenario: Scenario
    repeat: int
    id: str = field(default_factory=new_id)
    calls: int = 0
    charged_nanos: int = 0
    peak_nanos: int = 0
    """The most of the allowance that it held at once."""
    ends_with_call: bool = False
    """The record of its call ends it too, so that no crash can come between the two."""


@dataclass(frozen=True)
class Caller:
    run_id: str
    endpoint: Endpoint
    connection: Connection
    encoder: Encoder
    pace: Pace
    books: Bookkeeper

    def ask(self, trial: Try, body: bytes, turn: int = 1) -> Completion | Failure:
        """The model's reply, or the failure that lost the trial."""
        encoder = self.encoder
        worst = self.endpoint.worst_nanos(len(body), encoder.max_tokens, encoder.has_preamble)
        attempt = failed_nanos = 0
        while True:
            attempt += 1
            reserved, exchange = self._send(trial, body, turn, attempt, worst, failed_nanos)
            outcome = exchange.outcome
            status = self._judge(outcome, attempt)
            record = self._settled(reserved, exchange, status if trial.ends_with_call else None)
            charged = record.charged_nanos or 0
            # Before settling, which lets other calls go.
            if isinstance(outcome, Completion) and worst is not None and charged > worst:
                self._note_overrun(outcome.message.usage, record.cost_nanos, worst)
            self.books.settle(Entry(self.run_id, record))
            held = max(charged, reserved.charged_nanos or 0)
            trial.peak_nanos = max(trial.peak_nanos, trial.charged_nanos + held)
            trial.calls += 1
            trial.charged_nanos += charged
            failed_nanos = min(charged, worst or 0)
            if status:
                return outcome
            if isinstance(outcome, Failure):
                self._back_off(outcome, attempt)

    def _send(
        self, trial: Try, body: bytes, turn: int, attempt: int, worst: int | None, failed_nanos: int
    ) -> tuple[Record, Exchange]:
        encoder = self.encoder
        if not self.pace.enter():
            raise StoppedError
        try:
            reserved = Record(
                f"{trial.id}-{trial.calls + 1}",
                trial.scenario.id,
                trial.repeat,
                trial.id,
                now_us(),
                turn=turn,
                attempt=attempt,
                fault=ABANDONED,
                charged_nanos=None if worst is None else self.pace.raised(worst),
                requested=encoder.requested,
                sent=encoder.sent,
                request=body,
            )
            entry = Entry(self.run_id, reserved)
            if not self.books.reserve(entry, self.pace.is_open, failed_nanos):
                if self.pace.is_open():
                    self.pace.stop(self.books.fault or ALLOWANCE_SPENT)
                raise StoppedError
            return reserved, self.connection.post(body)
        finally:
            self.pace.leave()

    def _note_overrun(self, usage: Usage, cost: int | None, worst: int) -> None:
        if cost is None:
            return
        if (usage.output_tokens or 0) > self.encoder.max_tokens:
            cause = (
                f"the server wrote {usage.output_tokens:,} tokens where max_tokens is "
                f"{self.encoder.max_tokens:,}; check that it honours the model's `cap_field`"
            )
        elif usage.cost_usd is not None:
            cause = "the server states a cost above the model's price; correct `price` in its file"
        else:
            cause = (
                f"the server counted {usage.input_tokens:,} input tokens, more than were sent; "
                "check what it adds to a request"
            )
        self.pace.overran(Overrun(cost / max(worst, 1), cause))

    def _judge(self, outcome: Completion | Failure, attempt: int) -> str | None:
        """The status that this attempt gives the trial. None leaves it open."""
        if isinstance(outcome, Completion):
            return ANSWERED
        policy, execution = POLICY[outcome.fault], self.endpoint.execution
        if policy.retry and (outcome.retry_after_s or 0) > execution.max_wait_s:
            self.pace.stop(
                f"the server asks for a wait of {outcome.retry_after_s:.0f} s, "
                "which is over execution.max_wait_s; run again later"
            )
        elif not policy.retry or attempt >= execution.max_attempts:
            if not policy.stops_model:
                return LOST
            self.pace.stop(f"{outcome.message}; {policy.advice}")
        return None

    def _back_off(self, failure: Failure, attempt: int) -> None:
        backoff = min(
            self.endpoint.execution.backoff_s * 2 ** min(attempt - 1, 20), _LONGEST_BACKOFF_S
        )
        wait = failure.retry_after_s
        if wait is None:
            wait = backoff * random.uniform(0.5, 1)
        if failure.fault is Fault.RESERVATION:
            self.pace.narrow()
        if POLICY[failure.fault].slow_down:
            self.pace.pause(wait)
        else:
            self.pace.sleep(wait)

    def _settled(self, reserved: Record, exchange: Exchange, status: str | None) -> Record:
        outcome = exchange.outcome
        record = reserved._replace(
            status=status,
            http_status=exchange.status,
            latency_ms=exchange.latency_ms,
            response=exchange.body,
        )
        if isinstance(outcome, Failure):
            record = record._replace(fault=outcome.fault.value, message=outcome.message)
            billable = POLICY[outcome.fault].billable
            return record if billable else record._replace(cost_nanos=0, charged_nanos=0)
        usage, cost = outcome.message.usage, self.endpoint.cost_nanos(outcome.message.usage)
        return record._replace(
            fault=None,
            finish_reason=str(outcome.message.finish),
            served_model=outcome.served_model,
            input_tokens=usage.input_tokens,
            output_tokens=usage.output_tokens,
            cached_tokens=usage.cached_tokens,
            reasoning_tokens=usage.reasoning_tokens,
            cost_nanos=cost,
            charged_nanos=reserved.charged_nanos if cost is None else cost,
            reported=canonical_json(outcome.reported) if outcome.reported else None,
        )
