"""Reasons to stop spending that come from outside: Ctrl-C, a request to end, or DVC's death."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from benchlock.pipeline.console import note


class Halt:
    def __init__(self, parent: int | None) -> None:
        """Killing DVC leaves its stage running, so a stage names the `parent` to watch."""
        self.interrupted = False
        self._parent = parent

    def __call__(self) -> bool:
        return self.interrupted or (self._parent is not None and os.getppid() != self._parent)


@contextmanager
def halting(parent: int | None = None) -> Iterator[Halt]:
    """Replies in flight are paid for, so the first signal waits for them."""
    halt = Halt(parent)

    def interrupt(*_: object) -> None:
        if halt.interrupted:
            raise KeyboardInterrupt
        halt.interrupted = True
        note("Stopping once the calls in flight are back. Press Ctrl-C again to abandon them.")

    signals = (
        (signal.SIGINT, signal.SIGTERM)
        if threading.current_thread() is threading.main_thread()
        else ()
    )
    earlier = {number: signal.signal(number, interrupt) for number in signals}
    try:
        yield halt
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
