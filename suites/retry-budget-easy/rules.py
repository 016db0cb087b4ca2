"""Each rule as the model reads it, beside the code that makes its labels."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import Any

Facts = dict[str, Any]


@dataclass(frozen=True)
class Rule:
    branches: tuple[str, str]
    """Two sentences that can stand in either order."""
    facts: str
    """What happened, with a field for each input."""
    answer: Callable[..., str | int]
    draw: Callable[[Random], tuple[Facts, Facts]]
    """Two sets of inputs that differ in one, and in their answer."""


def _pair(field: str, one: Any, other: Any, **both: Any) -> tuple[Facts, Facts]:
    return {**both, field: one}, {**both, field: other}


def _around(rng: Random, field: str, limit: str, step: int) -> tuple[Facts, Facts]:
    """Values clearly below and above a limit. The standard level tests the boundaries."""
    middle = rng.randint(4, 7)
    below, above = middle - rng.randint(1, 3), middle + rng.randint(1, 2)
    return _pair(field, below * step, above * step, **{limit: middle * step})


RULES = {
    "success": Rule(
        (
            "If the status is from 200 to 299, answer DONE.",
            "If the status is 400 or more, answer STOP.",
        ),
        "The status is {status}.",
        lambda status: "DONE" if 200 <= status <= 299 else "STOP",
        lambda rng: _pair("status", rng.choice((200, 201, 204)), rng.choice((400, 403, 404))),
    ),
    "transient-error": Rule(
        ("If the status is 429 or 503, answer RETRY.", "If the status is 400 or 404, answer STOP."),
        "The status is {status}.",
        lambda status: "RETRY" if status in (429, 503) else "STOP",
        lambda rng: _pair("status", rng.choice((429, 503)), rng.choice((400, 404))),
    ),
    "timeout": Rule(
        ("If the request timed out, answer RECONCILE.", "If the request succeeded, answer DONE."),
        "The request {result}.",
        lambda result: "RECONCILE" if result == "timed out" else "DONE",
        lambda _: _pair("result", "timed out", "succeeded"),
    ),
    "method": Rule(
        ("If the method is GET or PUT, answer RETRY.", "If the method is POST, answer RECONCILE."),
        "The method is {method}.",
        lambda method: "RECONCILE" if method == "POST" else "RETRY",
        lambda rng: _pair("method", rng.choice(("GET", "PUT")), "POST"),
    ),
    "idempotency-key": Rule(
        ("If the request has a key, answer RETRY.", "If the request has no key, answer RECONCILE."),
        "The request has {key}.",
        lambda key: "RETRY" if key == "a key" else "RECONCILE",
        lambda _: _pair("key", "a key", "no key"),
    ),
    "retries-left": Rule(
        ("If retries_left is 0, answer STOP.", "If retries_left is 1 or more, answer RETRY."),
        "retries_left is {retries_left}.",
        lambda retries_left: "RETRY" if retries_left else "STOP",
        lambda rng: _pair("retries_left", 0, rng.randint(2, 5)),
    ),
    "attempt-limit": Rule(
        (
            "If attempt is less than limit, answer RETRY.",
            "If attempt is more than limit, answer STOP.",
        ),
        "attempt is {attempt}. limit is {limit}.",
        lambda attempt, limit: "RETRY" if attempt < limit else "STOP",
        lambda rng: _around(rng, "attempt", "limit", 1),
    ),
    "time-budget": Rule(
        (
            "If wait is less than time_left, answer RETRY.",
            "If wait is more than time_left, answer STOP.",
        ),
        "wait is {wait}. time_left is {time_left}.",
        lambda wait, time_left: "RETRY" if wait < time_left else "STOP",
        lambda rng: _around(rng, "wait", "time_left", 100),
    ),
    "default-wait": Rule(
        (
            "If retry_after is a number, answer that number.",
            "If retry_after is missing, answer 50.",
        ),
        "retry_after is {retry_after}.",
        lambda retry_after: 50 if retry_after == "missing" else retry_after,
        lambda rng: _pair("retry_after", rng.randrange(200, 1000, 100), "missing"),
    ),
    "longer-wait": Rule(
        (
            "If retry_after is more than backoff, answer the value of retry_after.",
            "If retry_after is less than backoff, answer the value of backoff.",
        ),
        "retry_after is {retry_after}. backoff is {backoff}.",
        lambda retry_after, backoff: max(retry_after, backoff),
        lambda rng: _around(rng, "retry_after", "backoff", 100),
    ),
    "backoff-cap": Rule(
        (
            "If backoff is less than cap, answer the value of backoff.",
            "If backoff is more than cap, answer the value of cap.",
        ),
        "backoff is {backoff}. cap is {cap}.",
        lambda backoff, cap: min(backoff, cap),
        lambda rng: _around(rng, "backoff", "cap", 100),
    ),
    "backoff-growth": Rule(
        (
            "If attempt is 1, answer the value of delay.",
            "If attempt is 2, answer twice the value of delay.",
        ),
        "attempt is {attempt}. delay is {delay}.",
        lambda attempt, delay: delay * 2 ** (attempt - 1),
        lambda rng: _pair("attempt", 1, 2, delay=rng.randrange(100, 500, 50)),
    ),
}
