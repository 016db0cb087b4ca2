"""One turn of a trial: reserve, send and settle, as often as the policy allows."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import NamedTuple

from benchlock.core.hashing import canonical_json
from benchlock.core.protocols import USED_MODEL, CallError
from benchlock.core.scenario import Scenario
from benchlock.ledger.bookkeeper import Bookkeeper
from benchlock.ledger.ledger import Entry
from benchlock.models import Completion, Failure, Fault, streams
from benchlock.models.connection import Connection, Exchange, OnChunk
from benchlock.models.images import input_bound
from benchlock.models.policy import POLICY
from benchlock.runner.endpoint import Channel, Endpoint
from benchlock.runner.pacing import Overrun, Overruns, Pace
from benchlock.runner.retries import Doubt, Rejections, Retries, Step, advised
from benchlock.runner.served import OTHER_MODEL, ServedName
from benchlock.solvers.encoding import Encoder
from benchlock.store.images import without_images
from benchlock.store.records import ANSWERED, LOST, PENDING, Record, closing_record, new_id, now_us
from benchlock.store.reuse import Origin, request_sha256
from benchlock.store.texts import without_texts
from benchlock.store.traces import said_in

ABANDONED = "abandoned"
ALLOWANCE_SPENT = "the allowance is used up"
_STATUSES = {Step.ANSWER: ANSWERED, Step.LOSE: LOST}
# A server turns a call away at once. An agent that hears nothing for much longer may hang up.
_LONGEST_HOLD_S = 30


class StoppedError(Exception):
    """The trial stays pending: calling has stopped, or its rejection cannot be judged yet."""


class EarlierAnswer(NamedTuple):
    origin: str
    http_status: int
    response: bytes
    latency_ms: int

    def read(self, encoder: Encoder) -> Completion | None:
        """None if this run's decoding finds a failed call in it."""
        reply = encoder.provider.decode(self.http_status, self.response, encoder.decoding)
        return reply if isinstance(reply, Completion) else None


EarlierAnswers = Mapping[tuple[str, int], EarlierAnswer]
"""Those that one trial may reuse, by `call_key`."""


def call_key(request_hash: str, turn: int, used: str | None = None) -> tuple[str, int]:
    return f"{used}/{request_hash}" if used else request_hash, turn


def bought_for_application(
    records: Iterable[Record], experiment: str, run_id: str
) -> EarlierAnswers:
    """What the unfinished tries of a trial have bought. Its function runs again, on these."""
    answers: dict[tuple[str, int], EarlierAnswer] = {}
    for each in sorted(records, key=lambda record: (record.at_us, record.record_id)):
        if each.used_model and each.response and not (each.fault or each.reused_from):
            origin = Origin(experiment, run_id, each.record_id, each.at_us).text()
            answers.setdefault(
                call_key(each.request_sha256 or "", each.turn or 1, each.used_model),
                EarlierAnswer(origin, each.http_status or 200, each.response, each.latency_ms or 0),
            )
    return answers


@dataclass(slots=True)
class Outcome:
    """What a try spent and how it ended. It is all that a cluster's worker sends back."""

    status: str = PENDING
    stop_reason: str | None = None
    calls: int = 0
    """Those that were sent."""
    charged_nanos: int = 0
    cost_nanos: int = 0
    unpriced_calls: int = 0
    peak_nanos: int = 0
    """The most of the allowance that it held at once."""
    overruns: Overruns = field(default_factory=dict)
    is_cut_off_early: bool = False


@dataclass(slots=True)
class Try:
    """One go at a trial or a probe."""

    scenario: Scenario
    repeat: int
    id: str = field(default_factory=new_id)
    outcome: Outcome = field(default_factory=Outcome)
    earlier: EarlierAnswers | None = None
    reused: int = 0
    ends_with_call: bool = False
    """The record of its call ends it too, so that no crash can come between the two."""
    rejection: Failure | None = None
    """The latest that was left to its solver, to be weighed if the trial ends on it."""
    used_calls: Iterator[int] = field(default_factory=count)
    """Numbers the calls to the models that it uses, which may be made during another call."""


@dataclass
class Relay:
    """A call that is made for an outside agent, which chose whether it streams.

    A stream is held back until it has output, so an attempt that fails sooner is retried unseen.
    """

    stream: bool
    on_chunk: OnChunk
    headers: Mapping[str, str] = field(default_factory=dict)
    has_begun: bool = False
    exchange: Exchange | None = None
    """The last attempt's."""
    latency_ms: int = 0
    """Of all its attempts, without the waits before them."""

    def post(self, connection: Channel, body: bytes) -> Exchange:
        self._held, self._has_failed = bytearray(), False
        self._held_until = time.monotonic() + _LONGEST_HOLD_S
        post: Callable[..., Exchange] = connection.post
        if isinstance(connection, Connection):
            post = partial(connection.post, passed=self.headers)
        self.exchange = post(body, stream=self.stream, on_chunk=self._pass_on)
        self.latency_ms += self.exchange.latency_ms
        return self.exchange

    def _pass_on(self, lines: bytes) -> None:
        if not self.has_begun:
            self._held += lines
            events = streams.events(lines)
            self._has_failed |= any(map(streams.is_failure, events))
            is_due = any(map(streams.is_output, events)) or time.monotonic() > self._held_until
            if self._has_failed or not is_due:
                return
            self.has_begun, lines = True, bytes(self._held)
        self.on_chunk(lines)


@dataclass(frozen=True)
class Caller:
    run_id: str
    endpoint: Endpoint
    connection: Channel | None
    """With none, it can only reuse."""
    encoder: Encoder
    pace: Pace
    books: Bookkeeper
    rejections: Rejections
    name: ServedName

    def ask(
        self, trial: Try, body: bytes, turn: int = 1, relay: Relay | None = None
    ) -> Completion | Failure:
        """The model's reply, or the failure that ended the trial."""
        if trial.earlier and (reply := self._reuse(trial, trial.earlier, body, turn, relay)):
            return reply
        encoder = self.encoder
        tokens = input_bound(body)
        worst = self.endpoint.worst_nanos(tokens, encoder.max_tokens, encoder.has_preamble)
        retries, failed_nanos = Retries(self.endpoint.execution, self.pace), 0
        for attempt in count(1):
            reserved, exchange = self._send(trial, body, turn, attempt, worst, failed_nanos, relay)
            outcome = exchange.outcome
            step = retries.after(outcome) if isinstance(outcome, Failure) else Step.ANSWER
            if step is Step.WEIGH and isinstance(outcome, Failure):
                step = self._weigh(trial, outcome, turn > 1, relay)
            if step is Step.RETRY and relay and relay.has_begun:
                step = Step.LOSE  # The agent has part of a reply, and may have acted on it.
            status = _STATUSES.get(step) if self._ends(trial) else None
            record, overrun = settled(reserved, exchange, status, self.endpoint, worst, encoder)
            self.pace.overran(overrun)  # Before settling, which lets other calls go.
            self._book(trial, reserved, record := self.name.checked(record))
            if record.fault == OTHER_MODEL:
                self.pace.stop(record.message or "")
                break
            if isinstance(outcome, Completion):
                self._close_resolved()
                return outcome
            if step is Step.LOSE:
                return outcome
            if step is Step.WEIGH:
                closing = _loss(record, outcome.fault, outcome.message)
                self.doubt(Doubt(closing, outcome, turn > 1))
            if step is not Step.RETRY:
                break
            failed_nanos = min(record.charged_nanos or 0, worst or 0)
            retries.wait()
        raise StoppedError

    def error(self, failure: Failure) -> CallError:
        """A used model's failure is never that of the one under test."""
        if used := self.endpoint.used_as:
            return CallError(USED_MODEL, f"{used}: {failure.message}")
        return CallError(failure.fault.value, failure.message)

    def close(self) -> None:
        self._close_resolved()
        for closing, failure, is_later in self.rejections.unresolved():
            if self.rejections.has_answers:
                # Copies are enough here, or a fork's only new call could stay pending for ever.
                lost = _loss(closing, Fault.BAD_REQUEST, failure.message) if is_later else closing
                self.books.settle(Entry(self.run_id, lost))
            else:
                self.pace.stop(advised(failure))
        if self.connection:
            self.connection.close()

    def doubt(self, doubt: Doubt) -> None:
        """The trial stays pending until another shows that the settings work."""
        has_worked = partial(self.rejections.has_worked, doubt.is_later)
        if self.rejections.add(doubt):
            # A rejection comes at once, while an answer may take minutes.
            self.pace.wait_for_calls(unless=has_worked)
            if not has_worked():
                self.pace.stop(advised(doubt.failure))
        self._close_resolved()

    def _ends(self, trial: Try) -> bool:
        return trial.ends_with_call and not self.endpoint.used_as

    def _reservation(
        self, trial: Try, body: bytes, turn: int, attempt: int, charge: int | None
    ) -> Record:
        record = reservation(trial, self.encoder, body, turn, attempt, charge)
        if used := self.endpoint.used_as:
            own_id = f"{trial.id}-u{next(trial.used_calls)}"
            return record._replace(record_id=own_id, used_model=used)
        return record

    def _reuse(
        self, trial: Try, earlier: EarlierAnswers, body: bytes, turn: int, relay: Relay | None
    ) -> Completion | None:
        """The copy is a whole record, so that a run can be read without its source."""
        call = call_key(request_sha256(body), turn, self.endpoint.used_as)
        answer, encoder = earlier.get(call), self.encoder
        if not answer or (relay and relay.stream != streams.is_stream(answer.response)):
            return None
        if not (reply := answer.read(encoder)):
            return None
        exchange = Exchange(answer.http_status, answer.response, reply, answer.latency_ms)
        status = ANSWERED if self._ends(trial) else None
        asked = self._reservation(trial, body, turn, 1, None)
        record, _ = settled(asked, exchange, status, self.endpoint, None, encoder)
        if self.name.checked(record).fault:
            return None
        origin = Origin.of(answer.origin)._replace(cost_nanos=record.cost_nanos)
        copy = record._replace(reused_from=origin.text(), cost_nanos=0, charged_nanos=0)
        self.books.settle(Entry(self.run_id, copy))
        trial.reused += 1
        if relay:
            relay.exchange, relay.latency_ms = exchange, exchange.latency_ms
        return reply

    def _weigh(self, trial: Try, failure: Failure, is_later: bool, relay: Relay | None) -> Step:
        # What a solver or an agent makes of it must not depend on the evidence so far.
        if failure.fault is Fault.REJECTED and (is_later or relay):
            if not self.endpoint.used_as:
                trial.rejection = failure
            return Step.LOSE
        is_spared = self.rejections.has_own_answers or self.rejections.has_worked(is_later)
        return Step.LOSE if is_spared else Step.WEIGH

    def _send(
        self,
        trial: Try,
        body: bytes,
        turn: int,
        attempt: int,
        worst: int | None,
        failed_nanos: int,
        relay: Relay | None,
    ) -> tuple[Record, Exchange]:
        encoder, is_answered = self.encoder, False
        usually_streams = self.endpoint.streams(encoder.max_tokens, encoder.encoding)
        if stream := relay.stream if relay else usually_streams and not encoder.asks_likelihoods:
            body = self.endpoint.streamed(body)
        if not (self.connection and self.pace.enter()):
            raise StoppedError
        try:
            charge = None if worst is None else self.pace.raised(worst)
            reserved = self._reservation(trial, body, turn, attempt, charge)
            entry = Entry(self.run_id, reserved)
            if not self.books.reserve(entry, self.pace.is_open, failed_nanos):
                if self.pace.is_open():
                    self.pace.stop(self.books.fault or ALLOWANCE_SPENT)
                raise StoppedError
            if self.endpoint.config.uses:
                # A call that does not fit waits for those in flight, and this one waits for it.
                self.books.settle(entry)
            exchange = (
                relay.post(self.connection, body)
                if relay
                else self.connection.post(body, stream=stream)
            )
            if is_answered := exchange.is_answer:
                self.rejections.note_answer(turn > 1)
                self.pace.answered_in(exchange.latency_ms / 1000)
            return reserved, exchange
        finally:
            self.pace.leave(is_answered)

    def _book(self, trial: Try, reserved: Record, record: Record) -> None:
        charged = record.charged_nanos or 0
        self.books.settle(Entry(self.run_id, record))
        held = max(charged, reserved.charged_nanos or 0)
        spent = trial.outcome
        spent.peak_nanos = max(spent.peak_nanos, spent.charged_nanos + held)
        spent.calls += 1
        spent.charged_nanos += charged
        spent.cost_nanos += record.cost_nanos or 0
        spent.unpriced_calls += record.cost_nanos is None

    def _close_resolved(self) -> None:
        for doubt in self.rejections.resolved():
            self.books.settle(Entry(self.run_id, doubt.closing))


def _loss(of: Record, fault: Fault, message: str) -> Record:
    return closing_record(of.scenario_id, of.repeat, try_id=of.try_id, loss=(fault.value, message))


def reservation(
    trial: Try, encoder: Encoder, body: bytes, turn: int, attempt: int, charge: int | None
) -> Record:
    recorded = without_images(body, trial.scenario.all_images)
    # Only a judge's try has a dotted id. Its run serves many plans, so it keeps their texts.
    if "." not in trial.id:
        recorded = without_texts(recorded, trial.scenario)
    return Record(
        f"{trial.id}-{trial.reused + trial.outcome.calls + 1}",
        trial.scenario.id,
        trial.repeat,
        trial.id,
        now_us(),
        turn=turn,
        attempt=attempt,
        fault=ABANDONED,
        cost_nanos=0 if charge == 0 else None,  # What is free at worst is free however it ends.
        charged_nanos=charge,
        requested=encoder.requested,
        sent=encoder.sent,
        request_sha256=request_sha256(body),
        request=recorded,
    )


def settled(
    reserved: Record,
    exchange: Exchange,
    status: str | None,
    endpoint: Endpoint,
    worst: int | None,
    encoder: Encoder,
) -> tuple[Record, Overrun | None]:
    outcome = exchange.outcome
    record = reserved._replace(
        status=status,
        http_status=exchange.status,
        latency_ms=exchange.latency_ms,
        response=exchange.body,
    )
    if isinstance(outcome, Failure):
        record = record._replace(fault=outcome.fault.value, message=outcome.message)
        billable = POLICY[outcome.fault].billable or outcome.follows_output
        billable = billable and not endpoint.is_free
        return record if billable else record._replace(cost_nanos=0, charged_nanos=0), None
    usage = endpoint.usage_in(outcome.message)
    cost, held = endpoint.cost_nanos(usage), reserved.charged_nanos
    if overrun := endpoint.overrun_in(outcome.message, worst, encoder.max_tokens):
        held = max(held or 0, overrun.nanos)
    record = record._replace(
        fault=None,
        finish_reason=str(outcome.message.finish),
        served_model=outcome.served_model,
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        cached_tokens=usage.cached_tokens,
        reasoning_tokens=usage.reasoning_tokens,
        cost_nanos=cost,
        charged_nanos=held if cost is None else cost,
        reported=canonical_json(outcome.reported) if outcome.reported else None,
        decoded_with=encoder.decoding,
        **said_in(outcome.message),
    )
    return record, overrun
