"""Running trials on a Dask cluster. Workers reserve and settle in the ledger for themselves."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import dask.config
import distributed

from benchlock.core.errors import BenchlockError
from benchlock.core.variables import variables
from benchlock.ledger.ledger import Allowance, Ledger
from benchlock.runner import worker
from benchlock.runner.admission import Ticket, TrialQueue
from benchlock.runner.calls import ALLOWANCE_SPENT, Outcome
from benchlock.runner.endpoint import Endpoint
from benchlock.runner.trials import Assignment
from benchlock.store.records import PENDING

PATIENCE_S = 30.0
"""How long a scheduler, or a cluster with no worker, is waited for."""
_POLL_S = 0.2
_NO_WORKER = "the Dask cluster has no worker: start one, then run again"
_NO_SCHEDULER = "the connection to the Dask scheduler broke: check it, then run again"


class DaskExecutor:
    def __init__(self, address: str, ledger: Ledger, allowance: str) -> None:
        self._ledger = ledger
        self._allowance = allowance
        # It would log tracebacks for faults that we report in a line.
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
        try:
            with dask.config.set(_flat(dask.config.collect_env(variables().added))):
                self._client: Any = distributed.Client(  # type: ignore[no-untyped-call]
                    address, timeout=PATIENCE_S, set_as_default=False
                )
        except (OSError, ValueError):
            raise BenchlockError(
                f"no Dask scheduler answers at {address}: start it, or correct execution.dask"
            ) from None

    def preflight(self, endpoint: Endpoint) -> None:
        try:
            self._client.wait_for_workers(1, PATIENCE_S)
        except TimeoutError:
            raise BenchlockError(_NO_WORKER) from None
        arguments = endpoint, self._ledger.location, self._allowance, variables()
        for address, fault in _on_workers(self._client, worker.unfitness, *arguments).items():
            if isinstance(fault, ImportError | AttributeError | TypeError):
                fault = f"install the same Benchlock as here ({fault})"
            if fault:
                raise BenchlockError(f"on the Dask worker {address}: {fault}")

    def balance(self) -> Allowance | None:
        return self._ledger.allowance(self._allowance)

    def execute(self, assignment: Assignment, queue: TrialQueue) -> None:
        pace, limit = queue.pace, queue.pace.requests_per_minute
        while pace.is_open():
            shift_id = self._ledger.begin_shift(assignment.run.id)
            dispatch = _Dispatch(self._client, self._ledger, queue)
            try:
                share = limit and limit / max(1, len(self._client.nthreads()))
                location = self._ledger.location
                shift = worker.Shift(
                    shift_id, assignment, location, self._allowance, share, variables()
                )
                dispatch.run(shift)
            except Exception:
                if self._client.status == "running":
                    raise
                pace.stop(_NO_SCHEDULER)
            finally:
                _on_workers(self._client, worker.leave, shift_id)
                for ticket in dispatch.out.values():  # Other models may wait for their claims.
                    queue.done(ticket, Outcome(PENDING))
            if not dispatch.refused:
                return
            # A worker can be refused while others hold reservations. Those have now settled.
            queue.put_back(dispatch.unfinished)
            if not dispatch.ended:
                pace.stop(ALLOWANCE_SPENT)

    def close(self) -> None:
        self._client.close()


@dataclass
class _Dispatch:
    """Keeps as many trials on the cluster as the model's concurrency allows, for one shift."""

    client: Any
    ledger: Ledger
    queue: TrialQueue
    refused: bool = False
    ended: int = 0
    out: dict[Any, Ticket] = field(default_factory=dict)
    unfinished: list[Ticket] = field(default_factory=list)
    news: threading.Event = field(default_factory=threading.Event)

    def run(self, shift: worker.Shift) -> None:
        # As a task's result, the shift travels to each worker once, and outlives them all.
        shared = self.client.submit(lambda: shift, key=f"shift-{shift.id}")
        out, pace = self.out, self.queue.pace
        staffed_at = time.monotonic()
        while True:
            if fault := self.ledger.database.fault():
                pace.stop(fault)
            is_open = pace.is_open() and not self.refused
            while is_open and len(out) < pace.concurrency:
                if not (ticket := self.queue.take(wait=not out)):
                    break
                trial = ticket.scenario, ticket.repeat, pace.overruns
                future = self.client.submit(worker.run_trial, shared, *trial, pure=False)
                future.add_done_callback(lambda _: self.news.set())
                out[future] = ticket
            if not out:
                return None
            if not is_open:
                _on_workers(self.client, worker.stop, shift.id)
            if self._collect() or self.client.nthreads():
                staffed_at = time.monotonic()
            elif not is_open or time.monotonic() > staffed_at + PATIENCE_S:
                self.client.cancel(list(out))
                return pace.stop(_NO_WORKER)

    def _collect(self) -> bool:
        self.news.wait(_POLL_S)
        self.news.clear()
        done = [future for future in self.out if future.done()]
        for future in done:
            outcome = _outcome(future)
            self._note(self.out.pop(future), outcome)
        return bool(done)

    def _note(self, ticket: Ticket, outcome: Outcome) -> None:
        self.queue.done(ticket, outcome)
        if outcome.status == PENDING:
            self.unfinished.append(ticket)
        else:
            self.ended += 1
        if outcome.stop_reason == ALLOWANCE_SPENT:
            self.refused = True
        elif outcome.stop_reason:
            self.queue.pace.stop(outcome.stop_reason)


def _flat(settings: dict[str, Any], path: str = "") -> dict[str, Any]:
    """By dotted key, since a nested one would replace its whole section of Dask's settings."""
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        flat |= _flat(value, f"{path}{key}.") if isinstance(value, dict) else {path + key: value}
    return flat


def _outcome(future: Any) -> Outcome:
    try:
        outcome: Outcome = future.result(PATIENCE_S)
    except distributed.KilledWorker:
        return Outcome(PENDING, "one worker after another died: see their logs")
    except TimeoutError:  # Its worker died holding the result, and was the last.
        return Outcome(PENDING, _NO_WORKER)
    return outcome


def _on_workers(client: Any, function: Callable[..., object], *arguments: object) -> dict[str, Any]:
    """By address, what each returned or raised. Empty if the scheduler is gone."""
    if client.status == "running":
        with suppress(OSError):
            return dict(client.run(function, *arguments, on_error="return"))
    return {}
