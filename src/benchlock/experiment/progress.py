"""Progress, spend and losses, while models are being called."""

import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.live import Live
from rich.text import Text

from benchlock.console import leave_closed_terminal, note
from benchlock.escaping import printable
from benchlock.experiment.budget import dollars
from benchlock.runner.trials import Outcome
from benchlock.store.records import ANSWERED, LOST
from benchlock.wording import counted

_LOG_EVERY_S = 15


class Meter:
    """One run's counts in this invocation."""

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
            self.counts["nanos"] += outcome.charged_nanos

    def __str__(self) -> str:
        counts = self.counts
        spend = dollars(counts["nanos"]) if self._priced or counts["nanos"] else "cost unknown"
        return (
            f"{self._label}: {counts[ANSWERED]:,}/{self._trials:,} answered, "
            f"{counts[LOST]:,} lost, {counted(counts['calls'], 'call')}, {spend}"
        )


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
