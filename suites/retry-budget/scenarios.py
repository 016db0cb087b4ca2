"""Minimal pairs: two requests that differ in one field, and so get different advice."""

import json
import random
from collections.abc import Iterator
from dataclasses import asdict, replace
from itertools import count, islice
from typing import Any

from policy import POLICY, Request, advise

from benchlock import Scenario

Pair = tuple[Request, Request]


def generate(seed: int, size: int) -> Iterator[Scenario]:
    if size < 2 or size % 2:
        raise ValueError("size must be a positive even number, as scenarios come in pairs")
    return islice(_endless(seed), size)


def _endless(seed: int) -> Iterator[Scenario]:
    draws = random.Random(seed)
    for lap in count(1):
        for rule in _pairs(Request()):
            # The published set, seed 0, has round numbers. Every other pair draws its own.
            base = Request() if (seed, lap) == (0, 1) else _drawn(draws)
            pair = rule if lap == 1 else f"{rule}-{lap}"
            for half, request in zip("ab", _pairs(base)[rule], strict=True):
                advice = advise(request)
                yield Scenario(
                    id=f"{pair}-{half}",
                    system=POLICY,
                    prompt=json.dumps(asdict(request)),
                    target=advice,
                    inputs=asdict(request),
                    slices={"action": advice["action"]},
                    cluster=pair,
                )


def _drawn(draws: random.Random) -> Request:
    """A first attempt that is worth retrying, with room for the changes that pairs make."""
    base_delay_ms = draws.randrange(30, 400, 10)
    max_backoff_ms = base_delay_ms * draws.randint(6, 15)
    return Request(
        max_attempts=draws.randint(4, 7),
        base_delay_ms=base_delay_ms,
        max_backoff_ms=max_backoff_ms,
        estimated_duration_ms=draws.randrange(50, 900, 10),
        remaining_ms=3 * max_backoff_ms + draws.randrange(1000, 9000, 100),
    )


def _pairs(base: Request) -> dict[str, Pair]:
    def pair(field: str, one: Any, other: Any, **both: Any) -> Pair:
        return replace(base, **both, **{field: one}), replace(base, **both, **{field: other})

    delay, cap, last = base.base_delay_ms, base.max_backoff_ms, base.max_attempts
    just_enough = delay + base.estimated_duration_ms
    longest_wait = base.remaining_ms - base.estimated_duration_ms
    timeout: dict[str, Any] = {"status": "timeout", "idempotent": False}
    return {
        "time-budget": pair("remaining_ms", just_enough - 1, just_enough),
        "deduplication": pair("server_deduplicates", True, False, **timeout),
        "idempotency": pair("idempotent", True, False, status="timeout", attempt=2),
        "success": pair("status", 200, 503),
        "success-at-limit": pair("status", 201, 429, attempt=last),
        "permanent-error": pair("status", 400, 429, retry_after_ms=3 * delay),
        "last-attempt": pair("attempt", last - 1, last),
        "reconcile-at-limit": pair("idempotent", False, True, status="timeout", attempt=last),
        "backoff-growth": pair("attempt", 1, 2, status=429),
        "backoff-cap": pair("max_backoff_ms", cap, 2 * cap, base_delay_ms=cap * 7 // 10, attempt=2),
        "retry-after": pair("retry_after_ms", delay // 2, cap + cap // 2, status=429, attempt=2),
        "retry-after-budget": pair("retry_after_ms", longest_wait, longest_wait + 1),
    }
