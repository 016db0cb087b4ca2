"""An episode: a client's settings, its calls, and how the servers would reply to each attempt.

Every time is in milliseconds. These are plain dictionaries, as a scenario's inputs are JSON.
"""

from typing import NotRequired, TypedDict


class Reply(TypedDict):
    status: int
    latency: int
    retry_after_s: NotRequired[int]
    retry_at: NotRequired[int]
    """A Retry-After date, counted on the host's clock."""


class Call(TypedDict):
    name: str
    host: str
    method: str
    path: str
    key: str | None
    scope: str
    start: int
    timeout: int
    replies: list[Reply]


class Scope(TypedDict):
    parent: str | None
    start: int
    timeout: int


class Episode(TypedDict):
    epoch: int
    """The Unix time in seconds that the client's clock shows at t=0."""
    attempt_timeout: int
    base_delay: int
    max_backoff: int
    budget: int
    trip_after: int
    cooldown: int
    skews: dict[str, int]
    """How far each host's clock is ahead of the client's."""
    key_lifetimes: dict[str, int]
    scopes: dict[str, Scope]
    calls: list[Call]
