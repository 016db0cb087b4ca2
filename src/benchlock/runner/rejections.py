"""Whether a rejected request is the fault of its trial, or of the settings that all trials share.

No list of a server's wordings is complete, so what became of other requests decides.
"""

import threading
from dataclasses import replace
from typing import NamedTuple

from benchlock.providers import Failure, Fault
from benchlock.store.records import Record

# Beyond the calls that went out together, so many prompts are tried before settings are blamed.
_PROBES = 10


class Doubt(NamedTuple):
    """A call that was rejected before any like it had worked."""

    record: Record
    failure: Failure


class Rejections:
    """The evidence of one run. Safe to share between threads.

    First turns and later ones are judged apart, as a server may take a prompt and yet refuse
    every conversation.
    """

    def __init__(self, concurrency: int, has_answers: bool) -> None:
        self._patience = concurrency + _PROBES
        self._has_answers = has_answers
        self._worked: set[bool] = set()
        self._doubts: list[Doubt] = []
        self._lock = threading.Lock()

    def note_answer(self, turn: int) -> None:
        self._worked.add(turn > 1)

    def has_worked(self, turn: int) -> bool:
        """Whether such a turn has been answered since calling began."""
        return (turn > 1) in self._worked

    def spares_settings(self, turn: int) -> bool:
        return self._has_answers or self.has_worked(turn)

    def blamed(self, failure: Failure, turn: int) -> Failure:
        """REJECTED can count against a model, so it stands only while such turns are answered."""
        is_unproven = failure.fault is Fault.REJECTED and not self.has_worked(turn)
        return replace(failure, fault=Fault.BAD_REQUEST) if is_unproven else failure

    def add(self, doubt: Doubt) -> bool:
        """True if no more prompts are worth trying."""
        with self._lock:
            self._doubts.append(doubt)
            return doubt.failure.names_setting or len(self._doubts) >= self._patience

    def resolved(self) -> list[Doubt]:
        """The doubts that have turned out to be their own trials' fault. Each is given once."""
        with self._lock:
            found = [each for each in self._doubts if self.has_worked(each.record.turn or 1)]
            self._doubts = [each for each in self._doubts if each not in found]
        return found

    def unresolved(self) -> Failure | None:
        with self._lock:
            return self._doubts[0].failure if self._doubts else None
