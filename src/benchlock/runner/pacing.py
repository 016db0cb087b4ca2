"""The pace of one model's calls: its rate limit, group slow-downs and the decision to stop."""

import math
import threading
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple

# Once so many calls in a row, beyond those sent together, lose their trials, the rest stay pending.
_LOSSES = 50
_POLL_S = 0.1
# Between calls. The longest is enough to deal with a reply and reserve the next call. Below the
# shortest the processor is the limit, and calls do better to share their commits.
_SHORTEST_GAP_S = 0.001
_LONGEST_GAP_S = 0.0025
# Far above any call, and low enough for the ledger's integers.
_MOST_NANOS = 10**15


class Overrun(NamedTuple):
    """How far a model's calls have passed their worst cases."""

    nanos: int
    """The dearest of them."""
    excess_nanos: int
    ratio: float
    """Above 1 only where the price itself is too low, so that the excess grows with the call."""
    cause: str

    def merged(self, other: "Overrun | None") -> "Overrun":
        if other is None:
            return self
        excess, ratio = max(self.excess_nanos, other.excess_nanos), max(self.ratio, other.ratio)
        return max(self, other)._replace(excess_nanos=excess, ratio=ratio)


Overruns = Mapping[str | None, Overrun]
"""A model's own under None, and by name those of the models that it uses."""


def raised(worst_nanos: int, overrun: Overrun | None) -> int:
    """What to reserve for a call, given how far its model has passed a worst case before."""
    if overrun is None:
        return worst_nanos
    scaled = round(worst_nanos * overrun.ratio)
    return min(max(overrun.nanos, worst_nanos + overrun.excess_nanos, scaled), _MOST_NANOS)


class Pace:
    def __init__(
        self, concurrency: int, requests_per_minute: float | None, halted: Callable[[], bool]
    ) -> None:
        self.concurrency, self.requests_per_minute = concurrency, requests_per_minute
        self.stop_reason: str | None = None
        self.overruns: Overruns = {}
        """The largest so far. It is replaced and never changed, so it can be handed on."""
        self.shared: dict[str, Pace] = {}
        """By name, the limits of the models that it uses, if other runs may call them meanwhile."""
        self._halted = halted
        self.answers = 0
        self._width = self._widest = concurrency
        self._most_lost = _LOSSES + concurrency - 1
        self._pauses = 0
        self._paused_until = self._out_since = 0.0
        self._spacing_s = 60 / requests_per_minute if requests_per_minute else 0.0
        self._not_before = self._next_turn = 0.0
        self._quickest_s = math.inf
        self._gap_s = 0.0
        self._in_flight = 0
        self._lost_in_a_row = 0
        self._lock = threading.Lock()

    def is_open(self) -> bool:
        return self.stop_reason is None and not self._halted()

    def enter(self) -> bool:
        """Wait for a turn to call. False if calling has stopped meanwhile."""
        return self.take_turn(self.is_open)

    def take_turn(self, is_open: Callable[[], bool]) -> bool:
        """As `enter`, for a caller that stops for reasons of its own."""
        if self._gap_s:
            self._stagger()
        while is_open():
            with self._lock:
                now = time.monotonic()
                wait = self._not_before - now
                if wait <= 0 and self._in_flight < self._width:
                    self._in_flight += 1
                    self._not_before = now + self._spacing_s
                    return True
            time.sleep(min(wait, _POLL_S) if wait > 0 else _POLL_S / 10)
        return False

    def _stagger(self) -> None:
        """Calls that leave together may come back together, and then wait for one another here."""
        with self._lock:
            now = time.monotonic()
            turn = max(now, self._next_turn)
            self._next_turn = turn + self._gap_s
        if turn > now:
            time.sleep(turn - now)

    def answered_in(self, seconds: float) -> None:
        """Every thread gets its turn within the quickest answer's time, so gaps cap no rate."""
        with self._lock:
            self._quickest_s = min(self._quickest_s, seconds)
            gap = min(_LONGEST_GAP_S, 0.8 * self._quickest_s / self.concurrency)
            self._gap_s = gap if gap >= _SHORTEST_GAP_S else 0.0

    def leave(self, is_answered: bool) -> None:
        """An answer ends an outage, and lets one more call go at once."""
        with self._lock:
            self._in_flight -= 1
            if is_answered:
                self.answers += 1
                self._pauses = 0
                self._width = min(self._width + 1, self._widest)

    def wait_for_calls(self, unless: Callable[[], bool]) -> None:
        """Until none is in flight."""
        while self.is_open() and self._in_flight and not unless():
            time.sleep(_POLL_S / 10)

    def sleep(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while self.is_open() and (left := deadline - time.monotonic()) > 0:
            time.sleep(min(left, _POLL_S))

    def pause(self, wait_s: Callable[[int], float], asked_s: float, limit_s: float) -> bool:
        """The server has no room, so all calls wait. False once that has lasted over `limit_s`.

        `wait_s` gives the length of the first pause, the second and so on. No more calls go at once
        afterwards than the server is still holding, so a single call probes an outage.
        """
        with self._lock:
            now = time.monotonic()
            if not self._pauses:
                self._out_since = now
            # Calls that went out together fail together, and that is one pause.
            if not self._pauses or now >= self._paused_until:
                self._pauses += 1
                left_s = self._out_since + limit_s - now
                asked_s = max(asked_s, min(wait_s(self._pauses), left_s))
            self._paused_until = max(self._paused_until, now + asked_s)
            self._not_before = max(self._not_before, self._paused_until)
            self._width = max(1, min(self._width, self._in_flight))
            return now - self._out_since < limit_s

    def narrow(self) -> None:
        with self._lock:
            self._widest = max(1, self._widest // 2)
            self._width = min(self._width, self._widest)

    @property
    def overrun(self) -> Overrun | None:
        return self.overruns.get(None)

    def overran(self, overrun: Overrun | None) -> None:
        if overrun:
            self.learn({None: overrun})

    def learn(self, overruns: Overruns) -> None:
        for name, each in overruns.items():
            with self._lock:
                self.overruns = {**self.overruns, name: each.merged(self.overruns.get(name))}

    def raised(self, worst_nanos: int) -> int:
        return raised(worst_nanos, self.overrun)

    def stop(self, reason: str) -> None:
        self.stop_reason = self.stop_reason or reason

    def note(self, loss: str | None) -> None:
        """A trial has ended: lost for this reason, or answered."""
        self._lost_in_a_row = self._lost_in_a_row + 1 if loss else 0
        if self._lost_in_a_row >= self._most_lost:
            self.stop(f"{self._most_lost} trials in a row were lost: {loss}")
