"""Progress, spend and losses, while models are being called."""

import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import pyarrow.compute as pc
from rich.console import Console
from rich.live import Live
from rich.text import Text

from benchlock.core.console import leave_closed_terminal, note
from benchlock.core.escaping import printable
from benchlock.core.wording import counted
from benchlock.report.pages.numbers import cost
from benchlock.report.results import Spend
from benchlock.runner.calls import Outcome
from benchlock.store.records import ANSWERED, LOST, NANOS_PER_USD, RECORDS
from benchlock.store.runs import Run
from benchlock.store.store import Store

_LOG_EVERY_S = 15


class Meter:
    """One run's trials in this invocation, and its whole spend as the report will show it."""

    def __init__(self, label: str, trials: int, priced: bool) -> None:
        self.counts: Counter[str] = Counter()
        self._label = label
        self._trials = trials
        self._priced = priced
        self._lock = threading.Lock()

    def add(self, outcome: Outcome) -> None:
        with self._lock:
            self.counts[outcome.status] += 1
            self.counts["calls"] += outcome.calls
            self.counts["nanos"] += outcome.cost_nanos
            self.counts["unpriced"] += outcome.unpriced_calls

    def add_recorded(self, store: Store, run: Run) -> None:
        for path in store.segment_paths(run):
            records = RECORDS.read(path, "attempt", "cost_nanos", "reused_from")
            is_bought = pc.field("attempt").is_valid() & pc.field("reused_from").is_null()
            costs = records.filter(is_bought)["cost_nanos"].to_pylist()
            nanos = sum(filter(None, costs))
            self.counts.update(calls=len(costs), nanos=nanos, unpriced=costs.count(None))

    def __str__(self) -> str:
        counts = self.counts
        known, unpriced = counts["nanos"] / NANOS_PER_USD, counts["unpriced"]
        total = Spend(
            calls=counts["calls"],
            cost_usd=None if unpriced else known,
            known_cost_usd=known,
            unpriced_calls=unpriced,
        )
        is_unknown = unpriced == total.calls and (unpriced or not self._priced)
        spend = "cost unknown" if is_unknown else cost(total)
        return (
            f"{self._label}: {counts[ANSWERED]:,}/{self._trials:,} answered, "
            f"{counts[LOST]:,} lost, {counted(counts['calls'], 'call')}, {spend}"
        )


class ScoringMeter(Meter):
    """A share, as equal replies are scored once, and a count of the rest would mean nothing."""

    def __str__(self) -> str:
        done, lost = self.counts[ANSWERED], self.counts[LOST]
        return f"{self._label}: {100 * done // self._trials}%" + f", {lost:,} lost" * bool(lost)


@contextmanager
def showing(meters: Sequence[Meter]) -> Iterator[None]:
    """Redrawn in place on a terminal, and a line now and then in a log."""

    def lines() -> str:
        return printable("\n".join(map(str, meters)))

    console = Console(stderr=True)
    # A live display replaces the process's streams, which two threads cannot both do.
    if console.is_terminal and threading.current_thread() is threading.main_thread():
        with Live(console=console, get_renderable=lambda: Text(lines()), refresh_per_second=2):
            yield
            leave_closed_terminal()  # A job that ignores SIGHUP outlives its terminal.
        return
    done = threading.Event()

    def log() -> None:
        while not done.wait(_LOG_EVERY_S):
            note(lines())

    threading.Thread(target=log, daemon=True).start()
    try:
        yield
    finally:
        done.set()
        note(lines())
