"""Where trials run. Here it is on threads; `cluster` has the same interface for Dask."""

import threading
from collections.abc import Callable, Iterable, Sequence
from typing import Protocol

from benchlock.authoring import Scenario
from benchlock.ledger.bookkeeper import Bookkeeper
from benchlock.ledger.ledger import Ledger
from benchlock.runner.endpoint import Endpoint
from benchlock.runner.pacing import Pace
from benchlock.runner.trials import Assignment, Outcome, TrialRunner

Trial = tuple[Scenario, int]


class Executor(Protocol):
    def preflight(self, endpoint: Endpoint) -> None:
        """Raise BenchlockError if the model's key or address is missing where trials would run."""

    def execute(
        self,
        assignment: Assignment,
        trials: Iterable[Trial],
        pace: Pace,
        report: Callable[[Outcome], None],
    ) -> None:
        """Start trials while `pace` is open, and return once they are all in the ledger."""

    def close(self) -> None: ...


class ThreadExecutor:
    def __init__(self, ledger: Ledger, allowance: str) -> None:
        self._books = Bookkeeper(ledger, allowance)

    def preflight(self, endpoint: Endpoint) -> None:
        endpoint.connect().close()

    def execute(
        self,
        assignment: Assignment,
        trials: Iterable[Trial],
        pace: Pace,
        report: Callable[[Outcome], None],
    ) -> None:
        runner = TrialRunner(assignment, self._books, pace)
        remaining, taking = iter(trials), threading.Lock()

        def work() -> None:
            try:
                while pace.is_open():
                    with taking:
                        trial = next(remaining, None)
                    if trial is None:
                        return
                    report(runner(*trial))
            except BaseException:
                pace.stop("a trial failed unexpectedly")
                raise

        try:
            in_threads([work] * assignment.endpoint.concurrency)
        finally:
            runner.close()
            self._books.flush()
        if self._books.fault:
            pace.stop(self._books.fault)

    def close(self) -> None:
        self._books.close()


def in_threads(jobs: Sequence[Callable[[], None]]) -> None:
    """Daemon threads, unlike a pool's, let a second Ctrl-C leave without waiting for replies."""
    errors: list[BaseException] = []

    def guarded(job: Callable[[], None]) -> None:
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
