"""What follows a failed call: a retry, a loss, or doubt about the run's settings."""

import threading
import time
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from typing import NamedTuple

from benchlock.config.schema import Execution
from benchlock.models import Failure, Fault
from benchlock.models.policy import POLICY, policy_for, wait_s
from benchlock.runner.pacing import Pace
from benchlock.store.records import Record

# Beyond the calls that went out together, so many prompts are tried before settings are blamed.
_PROBES = 10


class Step(Enum):
    ANSWER = auto()
    RETRY = auto()
    LOSE = auto()
    STOP = auto()
    WEIGH = auto()
    """Lose the trial or stop the model, by how other prompts fare."""


def advised(failure: Failure) -> str:
    return f"{failure.message}; {POLICY[failure.fault].advice}"


@dataclass(slots=True)
class Retries:
    """The failed attempts at one turn. It pauses and stops `pace` as they call for."""

    execution: Execution
    pace: Pace
    _failures: int = 0
    _attempts_used: int = 0
    _wait_s: float = 0.0
    _first_turned_away: float | None = None
    _answers_seen: int = 0

    def after(self, failure: Failure) -> Step:
        policy, execution = policy_for(failure), self.execution
        if policy.retry and (failure.retry_after_s or 0) > execution.max_wait_s:
            return self._stop(
                f"the server asks for a wait of {failure.retry_after_s:.0f} s, "
                "which is over execution.max_wait_s; run again later"
            )
        self._failures += 1
        self._wait_s = wait_s(failure, self._failures, execution.backoff_s)
        if failure.fault is Fault.RESERVATION:
            self.pace.narrow()
        if policy.retry and policy.slow_down and self._wait_s:
            return self._wait_as_group(failure)
        self._attempts_used += 1
        if policy.retry and self._attempts_used < execution.max_attempts:
            return Step.RETRY
        if policy.by_evidence:
            return Step.WEIGH
        return self._stop(advised(failure)) if policy.stops_model else Step.LOSE

    def wait(self) -> None:
        self.pace.sleep(self._wait_s)

    def _wait_as_group(self, failure: Failure) -> Step:
        """A server with no room says nothing of the trial, so this uses none of its attempts."""
        limit_s, now = self.execution.max_wait_s, time.monotonic()
        pause_s = partial(wait_s, failure, backoff_s=self.execution.backoff_s)
        if not self.pace.pause(pause_s, failure.retry_after_s or 0, limit_s):
            return self._stop(
                f"no call was answered for {limit_s:g} s (`execution.max_wait_s`): "
                + advised(failure)
            )
        self._first_turned_away = self._first_turned_away or now
        are_others_served = self.pace.answers > self._answers_seen
        self._answers_seen = self.pace.answers
        # Some requests never fit, such as one with more tokens than a minute's limit.
        is_hopeless = are_others_served and now - self._first_turned_away > limit_s
        return Step.LOSE if is_hopeless else Step.RETRY

    def _stop(self, reason: str) -> Step:
        self.pace.stop(reason)
        return Step.STOP


class Doubt(NamedTuple):
    """A trial that ended on a rejection before any call like that one had worked."""

    closing: Record
    """What ends it once one has, just as if that had come first."""
    failure: Failure
    is_later: bool
    """The call was not the trial's first."""


class Rejections:
    """The evidence of one run. Safe to share between threads.

    First turns and later ones are judged apart, as a server may take a prompt and yet refuse
    every conversation.
    """

    def __init__(
        self,
        concurrency: int,
        has_answers: bool,
        has_later_turns: bool = False,
        has_only_copies: bool = False,
    ) -> None:
        """The flags tell what the run's record already holds."""
        self.has_answers = has_answers
        self.has_own_answers = has_answers and not has_only_copies
        self._patience = concurrency + _PROBES
        self._worked = {False: self.has_own_answers, True: has_later_turns}
        self._doubts: list[Doubt] = []
        self._lock = threading.Lock()

    def note_answer(self, is_later: bool) -> None:
        self._worked[is_later] = True

    def has_worked(self, is_later: bool) -> bool:
        return self._worked[is_later]

    def add(self, doubt: Doubt) -> bool:
        """True if no more prompts are worth trying."""
        with self._lock:
            self._doubts.append(doubt)
            return doubt.failure.names_setting or len(self._doubts) >= self._patience

    def resolved(self) -> list[Doubt]:
        """The doubts that have turned out to be their own trials' fault. Each is given once."""
        with self._lock:
            found = [each for each in self._doubts if self.has_worked(each.is_later)]
            self._doubts = [each for each in self._doubts if each not in found]
        return found

    def unresolved(self) -> list[Doubt]:
        with self._lock:
            found, self._doubts = self._doubts, []
        return found
