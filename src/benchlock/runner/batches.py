"""Sending a run's questions in batches, finding one again, and settling its results."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress, takewhile
from typing import NamedTuple

from benchlock.core.errors import BenchlockError
from benchlock.core.scenario import Scenario
from benchlock.core.versions import ASSERTIONS
from benchlock.ledger.batches import Batch, BatchBook
from benchlock.models import Completion, Failure, Fault
from benchlock.models.batches import BATCH_APIS
from benchlock.models.batches.wire import BatchApi, BatchError, Remote, Result
from benchlock.models.connection import Exchange
from benchlock.models.images import input_bound
from benchlock.models.policy import policy_for
from benchlock.models.prices import requested_tier
from benchlock.runner.calls import Try, reservation, settled
from benchlock.runner.endpoint import Endpoint
from benchlock.runner.pacing import Overrun, Pace
from benchlock.runner.retries import advised
from benchlock.runner.served import OTHER_MODEL, ServedName
from benchlock.solvers.base import ModelSolver, Question
from benchlock.solvers.encoding import Encoder
from benchlock.store.plan import Method
from benchlock.store.records import ANSWERED, LOST, Record, new_id
from benchlock.store.runs import Run

_COMMIT_BYTES = 8 * 2**20
_SHORT = Failure(Fault.CONNECTION, "its results hold fewer replies than the vendor counts")


class Item(NamedTuple):
    record: Record
    line: bytes
    failed_nanos: int


def require_batchable(
    label: str, solver: ModelSolver, endpoint: Endpoint, scenarios: Iterable[Scenario]
) -> None:
    """Refuses a run that cannot be batched, if `execution.batch` asks for batches."""
    if not endpoint.execution.batch:
        return
    if not isinstance(solver, Question):
        why = "its trials take turns, and a batch holds only single questions"
    elif (provider := endpoint.config.provider) not in BATCH_APIS:
        why = f"its provider is {provider}, and only these have batches: {', '.join(BATCH_APIS)}"
    elif tier := requested_tier(endpoint.config.extra_body):
        why = f"its `extra_body` asks for the service tier {tier}, which has a price of its own"
    elif _asserts_latency(solver.plan.scoring.method, scenarios):
        why = "its suite asserts `latency`, which a batch does not measure"
    else:
        return
    raise BenchlockError(f"{label} cannot be batched: {why}. Run it with execution.batch=false")


def _asserts_latency(method: Method, scenarios: Iterable[Scenario]) -> bool:
    if all(each.scorer.name != ASSERTIONS for each in method.members):
        return False
    from benchlock.scorers.assertions.assertion import LATENCY, assertions_in, flattened

    own = (each for each in scenarios if method.of(each.id).scorer.name == ASSERTIONS)
    return any(one.kind == LATENCY for each in own for one in flattened(assertions_in(each)))


@dataclass(frozen=True)
class BatchSender:
    """For one run, whose slot the caller holds."""

    book: BatchBook
    api: BatchApi
    endpoint: Endpoint
    solver: ModelSolver
    pace: Pace
    slot: str
    run: Run
    allowance: str

    def item(self, scenario: Scenario, repeat: int, failed: Record | None, credit: int) -> Item:
        """`failed` is the attempt that this one retries, and `credit` what that was charged."""
        encoder, trial = self.solver.encoder_for(scenario, repeat), Try(scenario, repeat)
        if failed:
            trial.id, trial.outcome.calls = failed.try_id, failed.attempt or 1
        body = self.solver.first_request(scenario, repeat)
        worst = self.endpoint.worst_nanos(
            input_bound(body), encoder.max_tokens, encoder.has_preamble
        )
        charge = None if worst is None else self.pace.raised(worst)
        record = reservation(trial, encoder, body, 1, trial.outcome.calls + 1, charge)
        return Item(record, self.api.line(record.record_id, body), min(credit, worst or 0))

    def split(self, items: Iterable[Item], most: int | None) -> Iterator[list[Item]]:
        most = min(most or self.api.max_requests, self.api.max_requests)
        taken: list[Item] = []
        size = 0
        for item in items:
            if taken and (len(taken) == most or size + len(item.line) > self.api.max_bytes):
                yield taken
                taken, size = [], 0
            taken.append(item)
            size += len(item.line)
        if taken:
            yield taken

    def send(self, items: Sequence[Item]) -> tuple[Batch, list[Record]]:
        """Sends those that the allowance admits, which may be none.

        After a BatchError, the batch stays in the ledger if the vendor may have it.
        """
        newest = next(self.api.listed(), None)
        batch = Batch(
            tag=new_id(),
            slot=self.slot,
            run=self.run,
            allowance=self.allowance,
            provider=self.endpoint.config.provider,
            rates=self.endpoint.rates,
            follows=newest.id if newest else None,
        )
        records, lines, failed_nanos = zip(*items, strict=True)
        admitted = self.book.reserve(batch, records, failed_nanos)
        if not any(admitted):
            return batch, []
        try:
            submit = self.api.prepare(list(compress(lines, admitted)), batch.tag)
            batch = self.book.update(batch, is_sent=True)
            remote = submit()
        except BatchError as error:
            if error.is_refusal or not batch.is_sent:
                self.book.release(batch)
            raise
        return self.book.update(batch, id=remote.id), list(compress(records, admitted))


def candidates(
    api: BatchApi, batch: Batch, request_ids: Collection[str], others: Collection[str | None]
) -> tuple[list[Remote], bool]:
    """The vendor's batches that may be this one, and whether the only one given surely is.

    Where a batch carries no tag, only the ids in its results can tell, and so only once it ends.
    """
    running = []
    for remote in takewhile(lambda each: each.id != batch.follows, api.listed()):
        if api.keeps_tags:
            if remote.tag == batch.tag:
                return [remote], True
        elif remote.size == len(request_ids) and remote.id not in others:
            if not remote.has_ended:
                running.append(remote)
            elif (result := next(api.results(remote), None)) is None:
                raise BatchError(_SHORT)
            elif result.request_id in request_ids:
                return [remote], True
    return running, False


@dataclass
class Collected:
    records: list[Record] = field(default_factory=list)
    """Without their bodies."""
    retries: list[Record] = field(default_factory=list)
    stop_reason: str | None = None
    overrun: Overrun | None = None


class Settlement:
    """Applies the policy table to one batch's results. A kill leaves it free to start again."""

    def __init__(
        self, book: BatchBook, batch: Batch, endpoint: Endpoint, encoder: Encoder, name: ServedName
    ) -> None:
        self._book, self._batch, self._encoder, self._name = book, batch, encoder, name
        self._endpoint = replace(endpoint, rates=batch.rates)
        self._waiting = {record.record_id: record for record in book.records(batch)}
        self._collected = Collected()
        self._unsaved: list[Record] = []
        self._unsaved_bytes = 0

    def collect(self, api: BatchApi, remote: Remote, has_answers: bool) -> Collected:
        """`has_answers` says that the run's settings have worked before."""
        # A rejection is judged by how the others fared, so the failures come last.
        failures, successes = [], 0
        for result in api.results(remote):
            if reserved := self._waiting.pop(result.request_id, None):
                exchange = self._exchange(result)
                successes += result.status == 200
                has_answers |= exchange.is_answer
                if isinstance(exchange.outcome, Completion):
                    self._keep(reserved, exchange, ANSWERED)
                else:
                    failures.append((reserved, exchange, exchange.outcome))
        if successes < remote.answered:
            self._save()
            raise BatchError(_SHORT)
        nothing = Exchange(None, None, remote.unlisted, 0)
        failures += [(each, nothing, remote.unlisted) for each in self._waiting.values()]
        for reserved, exchange, failure in failures:
            self._fail(reserved, exchange, failure, has_answers)
        self._save()
        return self._collected

    def _exchange(self, result: Result) -> Exchange:
        encoder = self._encoder
        outcome = result.failure or encoder.provider.decode(
            result.status or 0, result.body or b"", encoder.decoding
        )
        return Exchange(result.status, result.body, outcome, 0)

    def _fail(self, reserved: Record, exchange: Exchange, failure: Failure, worked: bool) -> None:
        policy, collected = policy_for(failure), self._collected
        if policy.retry and (reserved.attempt or 1) < self._endpoint.execution.max_attempts:
            collected.retries.append(self._keep(reserved, exchange, None))
        elif (policy.stops_model or policy.slow_down) and not (policy.by_evidence and worked):
            self._keep(reserved, exchange, None)
            collected.stop_reason = collected.stop_reason or advised(failure)
        else:
            self._keep(reserved, exchange, LOST)

    def _keep(self, reserved: Record, exchange: Exchange, status: str | None) -> Record:
        worst = reserved.charged_nanos
        record, overrun = settled(reserved, exchange, status, self._endpoint, worst, self._encoder)
        record = self._name.checked(record._replace(latency_ms=None))
        if record.fault == OTHER_MODEL:
            self._collected.stop_reason = record.message
        if overrun:
            self._collected.overrun = overrun.merged(self._collected.overrun)
        self._unsaved.append(record)
        self._unsaved_bytes += len(record.response or b"")
        if self._unsaved_bytes >= _COMMIT_BYTES:
            self._save()
        bare = record._replace(response=None, text=None, reasoning=None, tool_calls=None)
        self._collected.records.append(bare)
        return bare

    def _save(self) -> None:
        self._book.settle(self._batch, self._unsaved)
        self._unsaved, self._unsaved_bytes = [], 0
