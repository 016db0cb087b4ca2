"""The call stage's work in batches: collect what has ended, send what is missing, and wait."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from benchlock.core.console import note
from benchlock.core.errors import BenchlockError
from benchlock.core.wording import counted
from benchlock.ledger.archive import Archive
from benchlock.ledger.batches import Batch
from benchlock.models import Failure, Fault
from benchlock.models.batches.wire import BatchError
from benchlock.models.policy import policy_for
from benchlock.pipeline.calling.batch_watch import BatchWatch, Ended
from benchlock.pipeline.calling.budget import describe, dollars
from benchlock.pipeline.selection import Progress, Selection, Target
from benchlock.runner.batches import BatchSender, Item
from benchlock.runner.endpoint import Endpoint
from benchlock.runner.ordering import TrialId
from benchlock.runner.pacing import Pace
from benchlock.runner.retries import advised
from benchlock.solvers import solver_for
from benchlock.store.records import Record

_NO_SUCH_ROUTE = (404, 405, 501)


@dataclass
class _Sent:
    """One run's trials. An invocation sends each once, and again only as the policy says."""

    trials: set[TrialId] = field(default_factory=set)
    retries: dict[TrialId, Record] = field(default_factory=dict)
    credits: dict[TrialId, int] = field(default_factory=dict)
    """What a failed attempt was charged to this invocation's allowance."""

    def take(self, records: Iterable[Record]) -> set[TrialId]:
        """Takes these records' trials off the list of retries, and returns them."""
        trials = set(map(_trial, records))
        for trial in trials:
            self.retries.pop(trial, None)
            self.credits.pop(trial, None)
        return trials


class Batching:
    def __init__(self, selection: Selection, archive: Archive) -> None:
        self._selection, self._archive = selection, archive
        self._execution = selection.job.config.execution
        self._watch = BatchWatch(selection.job, archive)
        self._book = self._watch.book
        self._targets = {selection.slot(target): target for target in selection.targets}
        self._sent = {target: _Sent() for target in selection.targets}
        self._paces = {
            target.model: Pace(1, None, lambda: self._watch.halted())
            for target in selection.targets
        }
        self._allowance = ""
        self._setbacks: Counter[str] = Counter()
        # By model, once the account's queue has been full: the size of batches that then go singly.
        self._narrowed: dict[str, int] = {}

    def collect(self) -> None:
        """Takes in what has ended. It spends nothing, and so needs no allowance."""
        # Settled first: once a repeat or a draft is complete, the same command means a new one.
        _ = self._selection.invocation
        for batch in self._own():
            if self._watch.is_watched(batch) and (ended := self._watch.look(batch)):
                self._note(ended)

    def unsent(self, target: Target) -> Progress:
        """Its progress, without the trials that must not be asked now."""
        progress, sent = self._selection.progress(target), self._sent[target]
        mine = [each for each in self._own() if self._targets[each.slot] == target]
        out = {_trial(record) for batch in mine for record in self._book.records(batch)}
        if self._execution.batch:
            sent.trials |= out
            out |= sent.trials - sent.retries.keys()
        if not out:
            return progress
        return replace(progress, todo=[trial for trial in progress.todo if trial not in out])

    def awaited(self) -> dict[Target, Progress]:
        """The runs that may gain answers from batches which are out already."""
        targets = {self._targets[each.slot] for each in self._own() if self._execution.batch}
        return {target: self._selection.progress(target) for target in targets}

    def preflight(self, endpoint: Endpoint) -> None:
        try:
            next(self._watch.api(endpoint).listed(), None)
        except BatchError as error:
            if error.status in _NO_SUCH_ROUTE:
                raise BenchlockError(
                    f"{endpoint.model} cannot be batched: its server has no batch API (HTTP "
                    f"{error.status}). Check `base_url`, or run it with execution.batch=false"
                ) from None

    def run(
        self, endpoints: Mapping[str, Endpoint], allowance: str | None, halted: Callable[[], bool]
    ) -> None:
        """Sends and waits, if batches are chosen. Then it says what is left with the vendors."""
        self._watch.halted = halted
        # With no consent asked, only a granted allowance can pay for retries.
        self._allowance = allowance or self._selection.plan.experiment
        if self._execution.batch:
            self._send_and_wait(
                endpoints if self._archive.ledger.allowance(self._allowance) else {}
            )
            # Another process may have collected some, and this brings in what it recorded.
            for slot, target in self._targets.items():
                if self._sent[target].trials:
                    with self._watch.holding(slot, target.label):
                        pass
            for model, pace in self._paces.items():
                if pace.stop_reason:
                    note(f"{model} stopped: {pace.stop_reason}")
        if left := self._book.batches():
            for batch in left:
                note(f"{self._watch.describe(batch)}.")
            note(
                "The same `benchlock run` collects later, and so does `benchlock batches "
                "--collect`. `benchlock batches --cancel` stops the vendor's work."
            )

    def _send_and_wait(self, endpoints: Mapping[str, Endpoint]) -> None:
        seen = None
        for number in self._watch.rounds():
            if number:
                self.collect()
            is_due = False
            # Only a batch that has ended gives reason, or room, to send another.
            if seen != {batch.tag for batch in self._own()}:
                for target in self._selection.targets:
                    if target.model in endpoints and self._paces[target.model].is_open():
                        is_due |= self._send(target, endpoints[target.model])
            out = self._own()
            seen = None if is_due else {batch.tag for batch in out}
            if not (is_due or any(map(self._watch.is_watched, out))):
                return

    def _send(self, target: Target, endpoint: Endpoint) -> bool:
        """True if the vendor could not take a batch just now, and is to be tried again."""
        selection, slot = self._selection, self._selection.slot(target)
        if not self.unsent(target).todo or self._must_queue(target.model):
            return False
        with self._watch.holding(slot, target.label) as held:
            if not held or not (progress := self.unsent(target)).todo:
                return False
            run = progress.run or selection.new_run(target, dict(endpoint.config.notes))
            self._archive.open(slot, run)
            solver = solver_for(selection.job.store.plan(run.plan), run.model, run.condition)
            api, pace = self._watch.api(endpoint), self._paces[target.model]
            pace.overran(endpoint.overrun)
            sender = BatchSender(
                self._book, api, endpoint, solver, pace, slot, run, self._allowance
            )
            most = self._narrowed.get(target.model, self._execution.batch_size)
            try:
                for items in sender.split(self._items(sender, target, progress), most):
                    if not pace.is_open() or not self._send_one(sender, target, items):
                        break
            except BatchError as error:
                return self._set_back(target.model, error.failure)
        return False

    def _items(self, sender: BatchSender, target: Target, progress: Progress) -> Iterator[Item]:
        sent = self._sent[target]
        for scenario, repeat in self._selection.trials(progress):
            trial = scenario.id, repeat
            yield sender.item(scenario, repeat, sent.retries.get(trial), sent.credits.get(trial, 0))

    def _send_one(self, sender: BatchSender, target: Target, items: list[Item]) -> bool:
        """False if no other may follow it yet."""
        sent = self._sent[target]
        try:
            batch, records = sender.send(items)
        except BatchError:
            # The vendor may have these attempts, so any others need names of their own.
            sent.trials -= sent.take(item.record for item in items)
            raise
        sent.trials |= sent.take(records)
        if records:
            nanos = sum(record.charged_nanos or 0 for record in records)
            price = (
                f"at most {dollars(nanos)}"
                if sender.endpoint.has_worst_case
                else "at an unknown price"
            )
            size = counted(len(records), "request")
            note(f"{target.label}: sent the batch {batch.id}, of {size}, {price}.")
        # Batches usually cost less than they reserved, so the rest waits for those that are out.
        if len(records) < len(items) and (
            balance := self._archive.ledger.allowance(batch.allowance)
        ):
            lack = f"the allowance has no room for more ({describe(balance)})"
            if records or self._own():
                note(f"{target.label}: for now {lack}.")
            else:
                sender.pace.stop(f"{lack}; set a larger one with `benchlock grant`")
        return len(records) == len(items) and not self._must_queue(target.model)

    def _note(self, ended: Ended) -> None:
        batch, collected, model = ended.batch, ended.collected, ended.batch.run.model
        sent, pace = self._sent[self._targets[batch.slot]], self._paces[model]
        sent.trials.update(map(_trial, collected.records))
        sent.trials.difference_update(map(_trial, ended.unsent))
        for record in collected.retries:
            sent.retries[_trial(record)] = record
            if batch.allowance == self._allowance:
                sent.credits[_trial(record)] = record.charged_nanos or 0
        pace.overran(collected.overrun)
        if collected.stop_reason:
            pace.stop(collected.stop_reason)
        if ended.refusal and ended.refusal.fault is Fault.RESERVATION:
            self._narrow(model, len(ended.unsent))
        elif ended.refusal:
            pace.stop(advised(ended.refusal))

    def _narrow(self, model: str, size: int) -> None:
        """The vendor's queue was full. If no other batch of ours is in it, halve the size."""
        is_alone = all(batch.run.model != model for batch in self._own())
        self._narrowed[model] = size // 2 if is_alone else self._narrowed.get(model, size)
        if not self._narrowed[model]:
            self._paces[model].stop("the account's queue of batches is full; run again later")

    def _must_queue(self, model: str) -> bool:
        return model in self._narrowed and any(each.run.model == model for each in self._own())

    def _set_back(self, model: str, failure: Failure) -> bool:
        self._setbacks[model] += 1
        if policy_for(failure).retry and self._setbacks[model] < self._execution.max_attempts:
            note(f"{model}: sending a batch failed: {failure.message}")
        else:
            self._paces[model].stop(advised(failure))
        return self._paces[model].is_open()

    def _own(self) -> list[Batch]:
        """Those of the runs that the job asks for."""
        return [
            batch
            for batch in self._book.batches()
            if (target := self._targets.get(batch.slot))
            and (not batch.is_sent or self._selection.run_of(target) == batch.run)
        ]


def _trial(record: Record) -> TrialId:
    return record.scenario_id, record.repeat
