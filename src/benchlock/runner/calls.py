"""One turn of a trial: reserve, send and settle, as often as the policy allows."""

import random
from dataclasses import dataclass, field

from benchlock.authoring import Scenario
from benchlock.ledger.bookkeeper import Bookkeeper
from benchlock.ledger.ledger import Entry
from benchlock.providers import Completion, Failure, Fault
from benchlock.providers.connection import Connection, Exchange
from benchlock.providers.policy import POLICY
from benchlock.runner.endpoint import Endpoint
from benchlock.runner.pacing import Pace
from benchlock.runner.prompting import Prompter
from benchlock.tables.hashing import canonical_json
from benchlock.tables.records import ANSWERED, LOST, Record, new_id, now_us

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


@dataclass(frozen=True)
class Caller:
    run_id: str
    endpoint: Endpoint
    connection: Connection
    prompter: Prompter
    pace: Pace
    books: Bookkeeper

    def ask(self, trial: Try, body: bytes, turn: int = 1) -> Completion | Failure:
        """The model's reply, or the failure that lost the trial."""
        attempt = 0
        while True:
            attempt += 1
            reserved, exchange = self._send(trial, body, turn, attempt)
            outcome = exchange.outcome
            status = self._judge(outcome, attempt)
            # A single question ends with its call, in one record. An agent's trial ends later.
            record = self._settled(reserved, exchange, None if trial.scenario.task else status)
            self.books.settle(Entry(self.run_id, record))
            trial.calls += 1
            trial.charged_nanos += record.charged_nanos or 0
            if status:
                return outcome
            if isinstance(outcome, Failure):
                self._back_off(outcome, attempt)

    def _send(self, trial: Try, body: bytes, turn: int, attempt: int) -> tuple[Record, Exchange]:
        prompter = self.prompter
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
                charged_nanos=self.endpoint.worst_nanos(
                    len(body), prompter.max_tokens, prompter.has_preamble
                ),
                requested=prompter.requested,
                sent=prompter.sent,
                request=body,
            )
            if not self.books.reserve(Entry(self.run_id, reserved), self.pace.is_open):
                if self.pace.is_open():
                    self.pace.stop(self.books.fault or ALLOWANCE_SPENT)
                raise StoppedError
            return reserved, self.connection.post(body)
        finally:
            self.pace.leave()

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
        usage, cost = outcome.usage, self.endpoint.cost_nanos(outcome.usage)
        return record._replace(
            fault=None,
            finish_reason=outcome.finish.value,
            served_model=outcome.served_model,
            input_tokens=usage.input_tokens,
            output_tokens=usage.output_tokens,
            cached_tokens=usage.cached_tokens,
            reasoning_tokens=usage.reasoning_tokens,
            cost_nanos=cost,
            charged_nanos=reserved.charged_nanos if cost is None else cost,
            reported=canonical_json(outcome.reported) if outcome.reported else None,
        )
