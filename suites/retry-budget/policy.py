"""The retry policy, twice: as the model reads it, and as the oracle that makes the labels."""

from dataclasses import dataclass
from typing import Literal, TypedDict

POLICY = """\
You advise an API client. It has just made a request, and asks what to do next.
Apply these rules in order. The first one that gives an action decides.

1. If status is from 200 to 299: DONE.
2. If status is "timeout", and idempotent and server_deduplicates are both false: RECONCILE.
3. If status is not 429, 503 or "timeout": STOP.
4. If attempt is at least max_attempts: STOP.
5. Let backoff be base_delay_ms * 2^(attempt - 1), but at most max_backoff_ms.
   Let wait be the larger of backoff and retry_after_ms, or backoff if retry_after_ms is null.
6. If wait + estimated_duration_ms is less than or equal to remaining_ms: RETRY.
7. Otherwise: STOP.

Reply with one JSON object and nothing else: no code fence and no explanation.
It has exactly two keys. "action" is "DONE", "STOP", "RECONCILE" or "RETRY".
"delay_ms" is an integer: wait if the action is RETRY, and 0 for any other action."""

TRANSIENT = (429, 503, "timeout")


class Advice(TypedDict):
    action: str
    delay_ms: int


@dataclass(frozen=True, kw_only=True)
class Request:
    status: int | Literal["timeout"] = 503
    idempotent: bool = True
    server_deduplicates: bool = False
    attempt: int = 1
    max_attempts: int = 4
    base_delay_ms: int = 100
    max_backoff_ms: int = 1000
    retry_after_ms: int | None = None
    estimated_duration_ms: int = 200
    remaining_ms: int = 5000


def advise(request: Request) -> Advice:
    if succeeded(request.status):
        return Advice(action="DONE", delay_ms=0)
    if request.status == "timeout" and not (request.idempotent or request.server_deduplicates):
        return Advice(action="RECONCILE", delay_ms=0)
    if request.status not in TRANSIENT or request.attempt >= request.max_attempts:
        return Advice(action="STOP", delay_ms=0)
    backoff = min(request.base_delay_ms * 2 ** (request.attempt - 1), request.max_backoff_ms)
    wait = max(backoff, request.retry_after_ms or 0)
    if wait + request.estimated_duration_ms <= request.remaining_ms:
        return Advice(action="RETRY", delay_ms=wait)
    return Advice(action="STOP", delay_ms=0)


def succeeded(status: int | str) -> bool:
    return isinstance(status, int) and 200 <= status <= 299
