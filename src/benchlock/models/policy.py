"""What follows from each kind of failed call, and how long a server asks us to wait."""

import random
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import UTC
from email.utils import parsedate_to_datetime

from benchlock.models.decoding import mappings, string
from benchlock.models.encoding import Json
from benchlock.models.wire import Failure, Fault


@dataclass(frozen=True, slots=True, kw_only=True)
class Policy:
    retry: bool = False
    slow_down: bool = False
    """The model's calls wait as a group, for up to `execution.max_wait_s`."""
    stops_model: bool = False
    """At once if there is no retry, else once attempts run out. Its trials then stay pending.

    Otherwise the one trial is lost and the others go on.
    """
    by_evidence: bool = False
    """Where the same settings have worked for other prompts, the trial ends, not the model."""
    billable: bool = False
    """The provider may have charged, so the reservation stays charged."""
    advice: str


POLICY: Mapping[Fault, Policy] = {
    Fault.RATE_LIMIT: Policy(
        retry=True, slow_down=True, advice="lower `execution.concurrency`, then run again"
    ),
    Fault.RESERVATION: Policy(
        retry=True,
        slow_down=True,
        stops_model=True,
        advice="lower `execution.concurrency` or wait for more quota, then run again",
    ),
    Fault.OVERLOADED: Policy(
        retry=True, slow_down=True, advice="run again once the server has room"
    ),
    Fault.SERVER: Policy(retry=True, billable=True, advice="run again once the server is well"),
    Fault.BAD_REPLY: Policy(
        retry=True, billable=True, advice="check that `provider` and the address suit the server"
    ),
    Fault.UNREACHABLE: Policy(
        retry=True,
        stops_model=True,
        advice="start the server, or check its address and the network",
    ),
    Fault.CONNECTION: Policy(
        retry=True, billable=True, advice="check the server and the network, then run again"
    ),
    Fault.TIMEOUT: Policy(
        retry=True,
        billable=True,
        advice="raise that limit, or lower `execution.concurrency`",
    ),
    Fault.TOO_LARGE: Policy(billable=True, advice="check that the server honours `cap_field`"),
    Fault.UNFINISHED: Policy(
        billable=True, advice="lower `generation.max_tokens` to what the server writes in one call"
    ),
    Fault.CONTEXT: Policy(
        advice="give the server a larger context, or shorten the prompt or `generation.max_tokens`"
    ),
    Fault.QUOTA: Policy(
        stops_model=True, advice="add credit or wait for the quota to reset, then run again"
    ),
    Fault.ACCESS: Policy(
        stops_model=True,
        advice="check the model's key (`api_key_env` or `api_key_command`), and what it may use",
    ),
    Fault.NO_MODEL: Policy(
        stops_model=True, advice="check `name` and `base_url` in the model's file"
    ),
    Fault.BAD_REQUEST: Policy(
        stops_model=True, by_evidence=True, advice="correct the model's settings"
    ),
    Fault.REJECTED: Policy(
        stops_model=True, by_evidence=True, advice="correct the model's settings"
    ),
    Fault.FUNCTION: Policy(billable=True, advice="run again once the function works"),
    Fault.NO_FUNCTION: Policy(
        stops_model=True, advice="check the function's files, then run again"
    ),
    Fault.NO_LIKELIHOODS: Policy(
        stops_model=True,
        billable=True,
        advice="serve the model with vLLM or SGLang, or use `provider: transformers`",
    ),
    Fault.INFERENCE: Policy(
        stops_model=True, advice="check the model's `dtype` and the free memory, then run again"
    ),
    Fault.EXPIRED: Policy(advice="run again, or finish with execution.batch=false"),
    Fault.CANCELLED: Policy(
        stops_model=True, advice="run again, or finish with execution.batch=false"
    ),
}

_LONGEST_BACKOFF_S = 60
# Stricter than float(), which takes "nan", "inf" and "-1".
_DECIMAL = re.compile(r"[0-9]{1,12}(\.[0-9]+)?")


def policy_for(failure: Failure) -> Policy:
    policy = POLICY[failure.fault]
    return policy if failure.should_retry is None else replace(policy, retry=failure.should_retry)


def wait_s(failure: Failure, in_a_row: int, backoff_s: float) -> float:
    """How long to wait after so many failures. A server may ask for longer, but not for less."""
    backoff = min(backoff_s * 2.0 ** min(in_a_row - 1, 20), _LONGEST_BACKOFF_S)
    return max(failure.retry_after_s or 0, backoff * random.uniform(0.5, 1))


def with_headers(failure: Failure, status: int, headers: Mapping[str, str]) -> Failure:
    """The failure, with what the reply's headers say of retrying it."""
    if (wait := retry_after_s(headers)) is not None:
        # OpenRouter's 402 names a wait only when calls in flight hold the credit.
        fault = Fault.RESERVATION if status == 402 else failure.fault
        failure = replace(failure, fault=fault, retry_after_s=wait)
    # Beside HTTP 200 it was sent before anything had failed.
    said = headers.get("x-should-retry", "").lower() if status >= 300 else ""
    return replace(failure, should_retry={"true": True, "false": False}.get(said))


def retry_after_s(headers: Mapping[str, str], now: float | None = None) -> float | None:
    """The wait that headers ask for, however long. Their names must answer to lower case."""
    if milliseconds := _decimal(headers.get("retry-after-ms", "")):
        return milliseconds / 1000
    value = headers.get("retry-after", "")
    if (seconds := _decimal(value)) is not None:
        return seconds
    try:
        date = parsedate_to_datetime(value)
    except (ValueError, OverflowError):
        return None
    moment = date.replace(tzinfo=date.tzinfo or UTC).timestamp()
    return max(0.0, moment - (time.time() if now is None else now))


def retry_info_s(error: Json) -> float | None:
    """The wait in a Google error's RetryInfo, written like "36s"."""
    for detail in mappings(error.get("details")):
        if delay := string(detail.get("retryDelay")):
            return _decimal(delay.removesuffix("s"))
    return None


def _decimal(text: str) -> float | None:
    return float(text) if _DECIMAL.fullmatch(text.strip(" \t")) else None
