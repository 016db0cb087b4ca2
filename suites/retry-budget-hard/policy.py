"""The retry policy, twice: as the model reads it, and as the client that makes the labels."""

import heapq
from dataclasses import dataclass

from episode import Call, Episode, Reply

POLICY = """\
Work out what an HTTP client does in an episode. You get its settings, its calls, and the reply \
that each attempt of a call would get if it were sent. Some listed replies may never be used.

Times are milliseconds since the episode began. Calls run concurrently and share one retry budget. \
Handle all events in order of time, and events of the same instant in order of call number.

DEADLINES. A call lies in a scope, which may lie in another scope, and so on. A call or a scope \
expires at its own start plus its own timeout. A call's deadline is the earliest expiry among the \
call and all the scopes around it.

HOSTS. Each host answered a HEAD request at t=0. Its Date header is that host's clock at exactly \
t=0. Clocks tick at the same rate but may disagree. Its Key-Lifetime header says for how many \
seconds the host remembers an Idempotency-Key, counted from the start of the call that carries it. \
Header names are not case-sensitive.

BREAKERS. Each host has its own circuit breaker, which begins closed with a count of 0. A result \
is bad if it is a 5xx status or a timeout. Every other result, a 429 too, is good.
- When a result comes while the breaker is closed, a bad one adds 1 to the count and a good one \
sets it to 0. When the count reaches trip_after, the breaker opens, and a cooldown begins.
- While it is open, no attempt may be sent, with one exception: the first attempt that is due at \
or after the end of the cooldown is sent, as the probe.
- While it is open, it ignores every result but the probe's. A good one closes it with a count of \
0. A bad one keeps it open and begins a new cooldown, after which there may be a new probe.

WHEN AN ATTEMPT IS DUE (the first is due at the call's start). If the host's breaker does not let \
it be sent, the call ends as REJECTED, and this attempt does not count as sent. Otherwise it is \
sent. Its cutoff is the earlier of now + attempt_timeout and the call's deadline. If the reply \
would come at or before the cutoff, it is the result. If not, the result is a timeout at the \
cutoff, and the reply is never seen.

WHEN A RESULT COMES. Update the breaker. Then apply these rules in order, until one ends the call.
1. On a 2xx status, add 2 tokens to the budget, but never above its starting size. End as DONE.
2. On any status but 429, 502, 503 and 504, end as FAILED. A timeout goes on to rule 3.
3. A POST or PATCH is in doubt if this or any earlier attempt of it got 502, 504 or a timeout. \
Other methods are never in doubt. If the call is in doubt and has no Idempotency-Key, end as \
RECONCILE.
4. If the call has sent 4 attempts, end as EXHAUSTED.
5. The backoff is base_delay * 2^(attempts sent - 1), but at most max_backoff. The next attempt \
would be due at now + backoff, or at the time that this result's Retry-After header names, if that \
is later. Retry-After is either seconds from now, or a date on that host's clock.
6. If the call is in doubt, and the next attempt would be due at or after the time when the host \
forgets its key, end as RECONCILE.
7. If the next attempt would be due at or after the call's deadline, end as DEADLINE.
8. A retry costs 10 tokens after a timeout, and otherwise 5. If the budget holds less, end as \
NO_BUDGET. Otherwise take the tokens now and wait for the next attempt. They are not given back, \
even if that attempt is rejected.

End your reply with one JSON object. It maps each call's name to a list of three values: how the \
call ended, how many attempts it sent, and the time at which it ended. For example:
{"c1": ["DONE", 2, 1530], "c2": ["REJECTED", 0, 900]}"""

MAX_ATTEMPTS = 4
TIMEOUT = 0
"""Stands for the status of an attempt that got no reply in time."""
AMBIGUOUS = (TIMEOUT, 502, 504)
TRANSIENT = (*AMBIGUOUS, 429, 503)

Endings = dict[str, list[str | int]]


@dataclass
class Breaker:
    trip_after: int
    cooldown: int
    count: int = 0
    cool_at: int | None = None
    """When the cooldown ends, or None while the breaker is closed."""
    probe: str | None = None

    def admit(self, name: str, now: int) -> bool:
        if self.cool_at is None:
            return True
        if now < self.cool_at or self.probe:
            return False
        self.probe = name
        return True

    def record(self, name: str, status: int, now: int) -> None:
        if self.cool_at is not None and name != self.probe:
            return
        self.count = self.count + 1 if status == TIMEOUT or status >= 500 else 0
        self.cool_at = now + self.cooldown if self.count >= self.trip_after else None
        self.probe = None


@dataclass
class Progress:
    call: Call
    deadline: int
    next_event: int
    sent: int = 0
    in_doubt: bool = False
    awaited: Reply | None = None


class Client:
    def __init__(self, episode: Episode) -> None:
        self.episode = episode
        self.tokens = episode["budget"]
        self.breakers = {
            host: Breaker(episode["trip_after"], episode["cooldown"]) for host in episode["skews"]
        }

    def send(self, progress: Progress, now: int) -> str | None:
        call = progress.call
        if not self.breakers[call["host"]].admit(call["name"], now):
            return "REJECTED"
        reply = call["replies"][progress.sent]
        allowed = min(self.episode["attempt_timeout"], progress.deadline - now)
        if reply["latency"] > allowed:
            reply = Reply(status=TIMEOUT, latency=allowed)
        progress.sent += 1
        progress.awaited, progress.next_event = reply, now + reply["latency"]
        return None

    def receive(self, progress: Progress, reply: Reply, now: int) -> str | None:
        call, status = progress.call, reply["status"]
        self.breakers[call["host"]].record(call["name"], status, now)
        if 200 <= status <= 299:
            self.tokens = min(self.tokens + 2, self.episode["budget"])
            return "DONE"
        if status not in TRANSIENT:
            return "FAILED"
        progress.in_doubt |= call["method"] in ("POST", "PATCH") and status in AMBIGUOUS
        if progress.in_doubt and not call["key"]:
            return "RECONCILE"
        if progress.sent == MAX_ATTEMPTS:
            return "EXHAUSTED"
        return self._retry(progress, reply, now)

    def _retry(self, progress: Progress, reply: Reply, now: int) -> str | None:
        call, due = progress.call, self._due(progress, reply, now)
        if progress.in_doubt and due >= call["start"] + self.episode["key_lifetimes"][call["host"]]:
            return "RECONCILE"
        if due >= progress.deadline:
            return "DEADLINE"
        cost = 10 if reply["status"] == TIMEOUT else 5
        if self.tokens < cost:
            return "NO_BUDGET"
        self.tokens -= cost
        progress.awaited, progress.next_event = None, due
        return None

    def _due(self, progress: Progress, reply: Reply, now: int) -> int:
        backoff = self.episode["base_delay"] * 2 ** (progress.sent - 1)
        earliest = now + min(backoff, self.episode["max_backoff"])
        if "retry_at" in reply:
            return max(earliest, reply["retry_at"] - self.episode["skews"][progress.call["host"]])
        return max(earliest, now + 1000 * reply.get("retry_after_s", 0))


def play(episode: Episode) -> Endings:
    client, endings = Client(episode), {}
    calls = [Progress(call, _deadline(call, episode), call["start"]) for call in episode["calls"]]
    events = sorted((progress.next_event, index) for index, progress in enumerate(calls))
    while events:
        now, index = heapq.heappop(events)
        progress = calls[index]
        reply = progress.awaited
        ending = client.receive(progress, reply, now) if reply else client.send(progress, now)
        if ending:
            endings[progress.call["name"]] = [ending, progress.sent, now]
        else:
            heapq.heappush(events, (progress.next_event, index))
    return {call["name"]: endings[call["name"]] for call in episode["calls"]}


def _deadline(call: Call, episode: Episode) -> int:
    deadline, name = call["start"] + call["timeout"], call["scope"]
    while name:
        scope = episode["scopes"][name]
        deadline, name = min(deadline, scope["start"] + scope["timeout"]), scope["parent"]
    return deadline
