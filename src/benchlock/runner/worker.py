"""What a cluster's worker does with the trials that it is handed."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from benchlock.core.errors import BenchlockError
from benchlock.core.scenario import Scenario
from benchlock.core.variables import Variables, using
from benchlock.ledger.bookkeeper import Bookkeeper
from benchlock.ledger.database import LedgerError
from benchlock.ledger.ledger import Ledger
from benchlock.runner.calls import Outcome, bought_for_application
from benchlock.runner.endpoint import Endpoint
from benchlock.runner.pacing import Overruns, Pace
from benchlock.runner.trials import Assignment, TrialRunner
from benchlock.store.records import ANSWERED, PENDING

# A worker that is given nothing for this long leaves the shift, as its client may have died.
_IDLE_S = 2.0
_ENDED = "its work on the cluster was ended"


@dataclass(frozen=True)
class Shift:
    """One spell of a cluster's work on a run. It holds no key and no password."""

    id: str
    assignment: Assignment
    ledger: str | Path
    allowance: str
    requests_per_minute: float | None
    """Each worker's share."""
    variables: Variables


class _Desk:
    """A worker's connections for one shift, which its threads share."""

    def __init__(self) -> None:
        self.pace: Pace | None = None
        self.stopped = False
        self._lock = threading.Lock()
        self._busy = 0
        self._opened = ExitStack()
        self._tools: tuple[Ledger, Bookkeeper, TrialRunner] | None = None
        self._idling: threading.Timer | None = None

    def work(self, shift: Shift, scenario: Scenario, repeat: int, overruns: Overruns) -> Outcome:
        with self._using(shift) as (ledger, books, runner):
            assert self.pace
            self.pace.learn(overruns)
            # Dask hands a trial out again if its worker dies, even just after the reply.
            run, endpoint = shift.assignment.run, shift.assignment.endpoint
            if ledger.is_answered(run.id, scenario.id, repeat):
                return Outcome(ANSWERED)
            uses = endpoint and endpoint.config.uses
            begun = ledger.used_calls(run.id, scenario.id, repeat) if uses else ()
            bought = bought_for_application(begun, shift.assignment.plan.experiment, run.id)
            outcome = runner(scenario, repeat, bought)
            books.flush()
            outcome.stop_reason = outcome.stop_reason or books.fault
            return outcome

    def clear(self) -> None:
        with self._lock:
            if not self._busy:
                self._tools = None
                with suppress(LedgerError):
                    self._opened.close()

    @contextmanager
    def _using(self, shift: Shift) -> Iterator[tuple[Ledger, Bookkeeper, TrialRunner]]:
        with self._lock:
            if self._idling:
                self._idling.cancel()
            tools = self._tools = self._tools or self._open(shift)
            self._busy += 1
        try:
            yield tools
        finally:
            with self._lock:
                self._busy -= 1
                if not self._busy:
                    self._idling = threading.Timer(_IDLE_S, self.clear)
                    self._idling.daemon = True
                    self._idling.start()

    def _open(self, shift: Shift) -> tuple[Ledger, Bookkeeper, TrialRunner]:
        assignment = shift.assignment
        _require_visible(shift.ledger)
        assert assignment.endpoint
        self.pace = self.pace or Pace(
            assignment.endpoint.concurrency, shift.requests_per_minute, lambda: self.stopped
        )
        self.pace.overran(assignment.endpoint.overrun)
        with ExitStack() as opening:
            ledger = opening.enter_context(Ledger(shift.ledger, patient=True))
            if not opening.enter_context(ledger.joining(shift.id)):
                raise BenchlockError(_ENDED)
            books = opening.enter_context(closing(Bookkeeper(ledger, shift.allowance)))
            runner = opening.enter_context(closing(TrialRunner(assignment, books, self.pace)))
            self._opened = opening.pop_all()
        return ledger, books, runner


# By shift. A cleared desk stays, so that a trial which arrives late finds it stopped.
_desks: dict[str, _Desk] = {}


def run_trial(shift: Shift, scenario: Scenario, repeat: int, overruns: Overruns) -> Outcome:
    """`overruns` are those that any worker has reported so far."""
    try:
        with using(shift.variables):
            return _desks.setdefault(shift.id, _Desk()).work(shift, scenario, repeat, overruns)
    except BenchlockError as error:
        return Outcome(PENDING, str(error))


def stop(shift_id: str) -> None:
    """Send no further call. Those in flight are still settled."""
    _desks.setdefault(shift_id, _Desk()).stopped = True


def leave(shift_id: str) -> None:
    stop(shift_id)
    _desks[shift_id].clear()


def unfitness(
    endpoint: Endpoint, location: str | Path, allowance: str, variables: Variables
) -> str | None:
    """Why this worker could not call the model, or account for it."""
    try:
        with using(variables):
            endpoint.preflight()
            _require_visible(location)
            ledger = Ledger(location)
        with ledger:
            if ledger.allowance(allowance) is None:
                return "it reaches another ledger under the same name: name the server's host"
    except BenchlockError as error:
        return str(error)
    return None


def _require_visible(location: str | Path) -> None:
    if isinstance(location, Path) and not location.exists():
        raise BenchlockError(
            "the ledger is a SQLite file that the worker cannot see: "
            "set execution.ledger to a PostgreSQL URL that every machine can reach"
        )
