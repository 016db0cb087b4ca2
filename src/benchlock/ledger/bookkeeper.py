"""Group commits: many threads reserve and settle, and one writes for them all."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from benchlock.ledger.database import DiskFullError, LedgerError
from benchlock.ledger.ledger import Entry, Ledger

# How often a call that did not fit is tried again, as another process may have freed some room.
_RECONSIDER_S = 0.2
# A thread that has settled a call is about to reserve the next, and one commit can do both.
_LINGER_S = 0.002


@dataclass(slots=True)
class _Application:
    entry: Entry
    wanted: Callable[[], bool]
    failed_nanos: int
    admitted: bool = False
    # A bare lock, released on the decision, is the cheapest way to wake one thread.
    undecided: threading.Lock = field(default_factory=threading.Lock)


class Bookkeeper:
    def __init__(self, ledger: Ledger, allowance: str) -> None:
        self.fault: str | None = None
        """Once this is set, nothing more is admitted."""
        self._ledger = ledger
        self._allowance = allowance
        self._changed = threading.Condition(threading.Lock())
        self._applications: list[_Application] = []
        self._settlements: list[Entry] = []
        self._flushes: list[threading.Event] = []
        self._closed = False
        # These belong to the writing thread alone.
        self._deferred: list[_Application] = []
        self._unsaved: list[Entry] = []
        self._in_flight: set[str] = set()
        self._writer = threading.Thread(target=self._keep_books, daemon=True)
        self._writer.start()

    def reserve(
        self, entry: Entry, wanted: Callable[[], bool] = lambda: True, failed_nanos: int = 0
    ) -> bool:
        """True once the reservation is durable. Only then may the call be sent.

        For a retry, `failed_nanos` is what the attempt before it was charged.
        """
        application = _Application(entry, wanted, failed_nanos)
        application.undecided.acquire()
        with self._changed:
            if self._closed:
                return False
            self._applications.append(application)
            self._changed.notify()
        application.undecided.acquire()
        return application.admitted

    def settle(self, entry: Entry) -> None:
        """Returns at once. It is durable before this thread's next reservation is."""
        with self._changed:
            self._settlements.append(entry)
            self._changed.notify()

    def flush(self) -> None:
        """Wait until all that was settled has been written, or has failed to be."""
        written = threading.Event()
        with self._changed:
            if self._closed:
                return
            self._flushes.append(written)
            self._changed.notify()
        written.wait()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()
        self._writer.join()

    def _keep_books(self) -> None:
        closed = False
        while not closed:
            with self._changed:
                self._changed.wait_for(self._has_news, _RECONSIDER_S if self._deferred else None)
                self._changed.wait_for(self._is_awaited, _LINGER_S)
                applications, self._applications = self._deferred + self._applications, []
                settlements, self._settlements = self._settlements, []
                flushes, self._flushes = self._flushes, []
                closed = self._closed
            self._in_flight -= {entry.record.record_id for entry in settlements}
            self._unsaved += settlements
            self._decide(applications, closed)
            for written in flushes:
                written.set()

    def _has_news(self) -> bool:
        return bool(self._settlements) or self._is_awaited()

    def _is_awaited(self) -> bool:
        return bool(self._applications or self._flushes or self._closed)

    def _decide(self, applications: list[_Application], closed: bool) -> None:
        wanted = [] if self.fault or closed else [each for each in applications if each.wanted()]
        for application, admitted in zip(wanted, self._commit(wanted), strict=False):
            application.admitted = admitted
            if admitted:
                self._in_flight.add(application.entry.record.record_id)
        self.fault = self.fault or self._ledger.database.fault()
        # Calls in flight usually cost less than they reserved, so a refused call waits for them.
        may_fit = self._in_flight and not self.fault
        self._deferred = [each for each in wanted if may_fit and not each.admitted]
        waiting = {id(application) for application in self._deferred}
        for application in applications:
            if id(application) not in waiting:
                application.undecided.release()

    def _commit(self, applications: list[_Application]) -> list[bool]:
        entries = [application.entry for application in applications]
        failed = [application.failed_nanos for application in applications]
        try:
            admitted = self._ledger.settle_and_reserve(
                self._allowance, self._unsaved, entries, failed
            )
        except Exception as error:
            first = self.fault is None
            self.fault = self.fault or (
                str(error) if isinstance(error, LedgerError) else repr(error)
            )
            return self._commit([]) if first and isinstance(error, DiskFullError) else []
        self._unsaved = []
        return admitted
