"""What follows from each kind of failed call, and how long a server asks us to wait."""

import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC
from email.utils import parsedate_to_datetime

from benchlock.providers.decoding import mappings, string
from benchlock.providers.encoding import Json
from benchlock.providers.wire import Fault


@dataclass(frozen=True, slots=True, kw_only=True)
class Policy:
    retry: bool = False
    slow_down: bool = False
    """The model's calls pause as a group."""
    stops_model: bool = False
    """At once if there is no retry, else once attempts run out. Its trials then stay pending.

    Otherwise the one trial is lost and the others go on.
    """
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
    Fault.SERVER: Policy(retry=True, billable=True, advice="run again once the server is well"),
    Fault.BAD_REPLY: Policy(
        retry=True, billable=True, advice="check that `provider` and `base_url` suit the server"
    ),
    Fault.UNREACHABLE: Policy(
        retry=True, stops_model=True, advice="start the server, or check `base_url` and the network"
    ),
    Fault.CONNECTION: Policy(
        retry=True, billable=True, advice="check the server and the network, then run again"
    ),
    Fault.TIMEOUT: Policy(
        retry=True,
        billable=True,
        advice="raise `execution.timeout_s` or lower `execution.concurrency`",
    ),
    Fault.TOO_LARGE: Policy(billable=True, advice="check that the server honours `cap_field`"),
    Fault.CONTEXT: Policy(
        advice="give the server a larger context, or shorten the prompt or `generation.max_tokens`"
    ),
    Fault.QUOTA: Policy(
        stops_model=True, advice="add credit or wait for the quota to reset, then run again"
    ),
    Fault.ACCESS: Policy(
        stops_model=True, advice="check the key that `api_key_env` names, and what it may use"
    ),
    Fault.NO_MODEL: Policy(
        stops_model=True, advice="check `name` and `base_url` in the model's file"
    ),
    Fault.BAD_REQUEST: Policy(stops_model=True, advice="correct the model's settings"),
}

# Stricter than float(), which takes "nan", "inf" and "-1".
_DECIMAL = re.compile(r"[0-9]{1,12}(\.[0-9]+)?")


def retry_after_s(headers: Mapping[str, str], now: float | None = None) -> float | None:
    """The wait that headers ask for, however long. Their names must answer to lower case."""
    if (milliseconds := _decimal(headers.get("retry-after-ms", ""))) is not None:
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
