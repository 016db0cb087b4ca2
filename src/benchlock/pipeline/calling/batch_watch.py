"""Looking after the batches that are out: finding, collecting, cancelling and abandoning them."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from itertools import count

from benchlock.core.console import note
from benchlock.core.errors import BenchlockError
from benchlock.core.wording import counted, listed
from benchlock.ledger.archive import Archive
from benchlock.ledger.batches import Batch
from benchlock.models import Failure
from benchlock.models.batches.wire import BatchApi, BatchError, Remote
from benchlock.models.policy import policy_for
from benchlock.pipeline.calling.batch_notes import NotedBook
from benchlock.pipeline.calling.budget import dollars
from benchlock.pipeline.job import Job
from benchlock.runner.batches import Collected, Settlement, candidates
from benchlock.runner.endpoint import Endpoint
from benchlock.runner.served import ServedName, served_names
from benchlock.solvers import solver_for
from benchlock.store.records import ANSWERED, LOST, Record, now_us

GRACE_S = 120.0
"""How long a vendor may take to list a batch that it has received."""
_FIRST_POLL_S, _LONGEST_POLL_S, _STEP_S = 0.05, 60.0, 0.1
_REMEDY = "Run again with the key and the overrides that sent it, or `benchlock batches --abandon`"


@dataclass(frozen=True)
class Ended:
    batch: Batch
    collected: Collected = field(default_factory=Collected)
    unsent: list[Record] = field(default_factory=list)
    """No model was asked these, and their reservations have been given back."""
    refusal: Failure | None = None


class BatchWatch:
    def __init__(self, job: Job, archive: Archive) -> None:
        self.book = NotedBook(archive)
        self.halted: Callable[[], bool] = lambda: False
        self.states: dict[str, str] = {}
        """By tag, what was last learnt of each batch."""
        self._job, self._archive, self._execution = job, archive, job.config.execution
        self._apis: dict[str, BatchApi] = {}
        self._troubled_since: dict[str, float] = {}
        self._given_up: set[str] = set()

    def api(self, endpoint: Endpoint) -> BatchApi:
        if endpoint.model not in self._apis:
            self._apis[endpoint.model] = endpoint.batch_api()
        return self._apis[endpoint.model]

    def is_watched(self, batch: Batch) -> bool:
        return batch.tag not in self._given_up

    def look(self, batch: Batch, collect: bool = True, cancel: bool = False) -> Ended | None:
        """Polls the vendor once. An error is noted, and leaves the batch as it is."""
        try:
            ended = self._look(batch, collect, cancel)
        except BatchError as error:
            since = self._troubled_since.setdefault(batch.tag, time.monotonic())
            is_passing = time.monotonic() - since < self._execution.max_wait_s
            self._trouble(batch, str(error), is_passing and policy_for(error.failure).retry)
            return None
        self._troubled_since.pop(batch.tag, None)
        return ended

    def abandon(self, batch: Batch) -> None:
        with self._holding(batch) as held:
            if held:
                calls = counted(len(self.book.records(held)), "call")
                self._archive.open(held.slot, held.run)
                (self.book.close if held.is_sent else self.book.release)(held)
                note(f"{held.label}: abandoned {_name(held)}, of {calls}.")

    def rounds(self) -> Iterator[int]:
        """With ever longer pauses between, until `execution.batch_wait_s` is over or a signal."""
        limit_s, pause_s = self._execution.batch_wait_s, self._execution.backoff_s
        deadline = time.monotonic() + (float("inf") if limit_s is None else limit_s)
        for number in count():
            yield number
            if time.monotonic() >= deadline:
                return
            if not number:
                note("Waiting for the vendor, which can take a day. Ctrl-C leaves it at work.")
            pause_s = min(max(pause_s, _FIRST_POLL_S), _LONGEST_POLL_S)
            until = min(time.monotonic() + pause_s, deadline)
            while not self.halted() and (left := until - time.monotonic()) > 0:
                time.sleep(min(left, _STEP_S))
            if self.halted():
                return
            pause_s *= 1.5

    def describe(self, batch: Batch) -> str:
        size = counted(len(self.book.records(batch)), "request")
        state = self.states.get(batch.tag, "still out")
        return f"{batch.label}, {batch.run.purpose}: {_name(batch)}, of {size}: {state}"

    @contextmanager
    def holding(self, slot: str, label: str) -> Iterator[bool]:
        say_once = cache(lambda: note(f"Waiting for another process that runs {label}."))
        with self._archive.holding(slot, lambda: say_once() or not self.halted()) as held:
            yield held

    @contextmanager
    def _holding(self, batch: Batch) -> Iterator[Batch | None]:
        """The batch as it is now. Whoever held its run before may have ended it."""
        with self.holding(batch.slot, batch.label) as held:
            yield next(
                (each for each in self.book.batches() if held and each.tag == batch.tag), None
            )

    def _look(self, batch: Batch, collect: bool, cancel: bool) -> Ended | None:
        if not (found := self._reach(batch)):
            return None
        endpoint, api = found
        if batch.id is None:
            with self._holding(batch) as held:
                traced = self._trace(held, api) if held and held.id is None else held
            if not isinstance(traced, Batch):
                return traced
            batch = traced
        remote = api.get(batch.id or "")
        if cancel and not (remote.has_ended or remote.state.startswith("cancel")):
            remote = _cancelled(api, remote)
        self.states[batch.tag] = f"{remote.state}, {remote.answered:,} answered"
        if not (collect and remote.has_ended):
            return None
        with self._holding(batch) as held:
            return self._collect(held, endpoint, api, remote) if held else None

    def _reach(self, batch: Batch) -> tuple[Endpoint, BatchApi] | None:
        job, name = self._job, batch.run.model
        try:
            config = job.model(name)
            if config.provider != batch.provider:
                raise BenchlockError(f"it was sent with `provider: {batch.provider}`")
            endpoint = Endpoint.of(name, config, self._execution, job.project.root)
            return endpoint, self.api(endpoint)
        except BenchlockError as error:
            self._trouble(batch, str(error), is_passing=False)
            return None

    def _trouble(self, batch: Batch, cause: str, is_passing: bool) -> None:
        self.states[batch.tag] = f"out of reach ({cause}). {_REMEDY}"
        if not is_passing:
            self._given_up.add(batch.tag)

    def _trace(self, batch: Batch, api: BatchApi) -> Batch | Ended | None:
        """Looks for a batch whose id never came back. None until it is known whether it arrived."""
        records = self.book.records(batch)
        if batch.is_sent:
            others = {each.id for each in self.book.batches()}
            found, is_sure = candidates(api, batch, {each.record_id for each in records}, others)
            if is_sure:
                return self.book.update(batch, id=found[0].id)
            if found:
                names = listed([each.id for each in found], separator=" or ")
                self.states[batch.tag] = f"it may be {names}, which shows only once that has ended"
                return None
            if batch.missed_at_us is None:
                batch = self.book.update(batch, missed_at_us=now_us())
            if now_us() - (batch.missed_at_us or 0) < GRACE_S * 10**6:
                self.states[batch.tag] = f"the vendor does not list it, and has {GRACE_S:g} s to"
                return None
        self.book.release(batch)
        note(f"{batch.label}: a batch never reached the vendor, and costs nothing.")
        return Ended(batch, unsent=records)

    def _collect(self, batch: Batch, endpoint: Endpoint, api: BatchApi, remote: Remote) -> Ended:
        if remote.refusal:
            records = self.book.records(batch)
            self.book.release(batch)
            note(f"{batch.label}: {_name(batch)} was refused whole: {remote.refusal.message}")
            return Ended(batch, unsent=records, refusal=remote.refusal)
        run, store = batch.run, self._job.store
        encoder = solver_for(store.plan(run.plan), run.model, run.condition).encoder
        names = (name for segment in store.segments(run) for name in served_names(segment))
        name = ServedName(names, endpoint.config.varies)
        settlement = Settlement(self.book, batch, endpoint, encoder, name)
        collected = settlement.collect(api, remote, has_answers=store.answers(run) > 0)
        self._archive.open(batch.slot, run)
        self.book.close(batch)
        note(f"{batch.label}: collected {_name(batch)}: {_summary(collected.records)}.")
        if collected.overrun:
            note(f"warning: a call cost more than was reserved for it: {collected.overrun.cause}.")
        return Ended(batch, collected)


def _cancelled(api: BatchApi, remote: Remote) -> Remote:
    try:
        return api.cancel(remote.id)
    except BatchError:
        if (remote := api.get(remote.id)).has_ended or remote.state == "finalizing":
            return remote
        raise


def _name(batch: Batch) -> str:
    return f"the batch {batch.id}" if batch.id else "a batch whose id is not known"


def _summary(records: list[Record]) -> str:
    counts = Counter(record.status for record in records)
    charges = [record.charged_nanos for record in records]
    spend = "cost unknown" if None in charges else dollars(sum(filter(None, charges)))
    return (
        f"{counts[ANSWERED]:,} answered, {counts[LOST]:,} lost, {counts[None]:,} pending, {spend}"
    )
