"""Where trials run. Here it is on threads; `cluster` has the same interface for Dask."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Protocol

from benchlock.core.variables import adopt, variables
from benchlock.ledger.bookkeeper import Bookkeeper
from benchlock.ledger.ledger import Allowance, Ledger
from benchlock.runner.admission import TrialQueue
from benchlock.runner.calls import Outcome
from benchlock.runner.endpoint import Endpoint
from benchlock.runner.trials import Assignment, TrialRunner
from benchlock.store.records import PENDING

# Time for the first calls to leave, which other work in this process would hold up.
_HEAD_START_S = 0.08


class Executor(Protocol):
    def preflight(self, endpoint: Endpoint) -> None:
        """Raise BenchlockError if the model's key or address is missing where trials would run."""

    def balance(self) -> Allowance | None:
        """The allowance, with every trial that has ended settled."""

    def execute(self, assignment: Assignment, queue: TrialQueue) -> None:
        """Run the trials that `queue` hands out, and return once they are all in the ledger."""

    def close(self) -> None: ...


class ThreadExecutor:
    def __init__(self, ledger: Ledger, allowance: str) -> None:
        self._ledger = ledger
        self._allowance = allowance
        self._books = Bookkeeper(ledger, allowance)

    def preflight(self, endpoint: Endpoint) -> None:
        endpoint.preflight()

    def balance(self) -> Allowance | None:
        self._books.flush()
        return self._ledger.allowance(self._allowance)

    def execute(self, assignment: Assignment, queue: TrialQueue) -> None:
        pace = queue.pace
        runner = TrialRunner(assignment, self._books, pace)

        def work() -> None:
            while ticket := queue.take():
                outcome = Outcome(PENDING)
                try:
                    outcome = runner(ticket.scenario, ticket.repeat)
                except BaseException:
                    pace.stop("a trial failed unexpectedly")
                    raise
                finally:
                    queue.done(ticket, outcome)

        try:
            in_threads([work] * pace.concurrency)
        finally:
            runner.close()
            self._books.flush()
        if self._books.fault:
            pace.stop(self._books.fault)

    def close(self) -> None:
        self._books.close()


def thread_pool() -> ThreadPoolExecutor:
    """For work that keeps a core busy."""
    return ThreadPoolExecutor(os.cpu_count(), initializer=adopt, initargs=(variables(),))


@contextmanager
def on_the_side(job: Callable[[], None]) -> Iterator[None]:
    """Skipped if the block ends at once. It has its own thread, where no Ctrl-C can break it."""
    timer = threading.Timer(_HEAD_START_S, job)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()


def in_threads(jobs: Sequence[Callable[[], None]]) -> None:
    """Daemon threads, unlike a pool's, let a second Ctrl-C leave without waiting for replies."""
    errors: list[BaseException] = []
    own = variables()

    def guarded(job: Callable[[], None]) -> None:
        adopt(own)
        try:
            job()
        except BaseException as error:
            errors.append(error)

    threads = [threading.Thread(target=guarded, args=(job,), daemon=True) for job in jobs]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    if errors:
        raise errors[0]
