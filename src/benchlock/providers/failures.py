"""What an error reply means.

Gateways pass on the errors of the vendors behind them, so all providers share one reading.
"""

import re
from collections.abc import Callable

from benchlock.core.message import Finish, Message
from benchlock.providers.decoding import count, first, joined, mapping, mappings, parse, string
from benchlock.providers.encoding import Json
from benchlock.providers.policy import retry_info_s
from benchlock.providers.wire import Completion, Failure, Fault

MAX_QUOTE_CHARS = 300
_MAX_READ_CHARS = 4000

_BLOCK_LABELS = {
    "bio_policy",
    "content_filter",
    "content_policy_violation",
    "invalid_prompt",
    "misalignment_policy_violation",
    "moderation",
    "refusal",
}

# Labels that mean the same under any status.
_BY_LABEL = {
    "insufficient_quota": Fault.QUOTA,
    "billing_not_active": Fault.QUOTA,
    "credit_balance_exhausted": Fault.QUOTA,
    "enforced_spend_limit_reached": Fault.QUOTA,
    "context_length_exceeded": Fault.CONTEXT,
    "exceed_context_size_error": Fault.CONTEXT,
    "api_key_invalid": Fault.ACCESS,
    "invalid_api_key": Fault.ACCESS,
    "authentication_error": Fault.ACCESS,
    "failed_precondition": Fault.ACCESS,
    "model_not_found": Fault.NO_MODEL,
    "rate_limit_exceeded": Fault.RATE_LIMIT,
    "rate_limit_error": Fault.RATE_LIMIT,
    "slow_down": Fault.RATE_LIMIT,
}

# Cases that only their wording tells apart from others of the same status.
_BY_WORDING = (
    ({400}, re.compile(r"credit balance|usage limits?\b|spend limit"), Fault.QUOTA),
    ({400}, re.compile(r"not a valid model|invalid model|unknown model"), Fault.NO_MODEL),
    ({402, 403}, re.compile(r"estimated cost|in.flight|\breserv"), Fault.RESERVATION),
    ({403}, re.compile(r"quota|limit exceeded"), Fault.QUOTA),
    ({500}, re.compile(r"--jinja"), Fault.BAD_REQUEST),
    (
        {400, 422, 500},
        re.compile(r"(prompt|input) is too long|input token count|context (length|size|window)"),
        Fault.CONTEXT,
    ),
)

_BY_STATUS = {
    401: Fault.ACCESS,
    402: Fault.QUOTA,
    403: Fault.ACCESS,
    404: Fault.NO_MODEL,
    407: Fault.ACCESS,
    408: Fault.TIMEOUT,
    409: Fault.SERVER,
    413: Fault.CONTEXT,
    429: Fault.RATE_LIMIT,
}

# How servers speak of a rejected setting, and what to change. The first match wins.
_REMEDIES = {
    r"use .?max_completion_tokens": "set `cap_field: max_completion_tokens`",
    r"(unsupported|unrecognized|unknown)\b.{0,40}max_completion_tokens": (
        "set `cap_field: max_tokens`"
    ),
    r"/v1/responses": "set `provider: openai-responses`",
    r"temperature": "set `generation: {temperature: null}`",
    r"\btop_?p\b": "set `generation: {top_p: null}`",
    r"\bseed\b": "set `generation: {seed: null}`",
    r"\bstop(_?sequences)?\b": "set `generation: {stop: null}`",
    r"effort|thinking.?level": "set `generation: {reasoning_effort: null}`",
    r"max_?(completion_|output_?)?tokens": "change `generation: {max_tokens: ...}`",
    r"support tool|tool.choice|tool use|--jinja": "set `tools: text`",
}
_SCHEMA = re.compile(r"response_format|json_?schema|(output_config|text)\.format")
_URL = re.compile(r"https?://[^\s\"')]+")


def decode_with(
    read: Callable[[Json], Completion | Failure], status: int, body: bytes
) -> Completion | Failure:
    """Hand a successful reply to a provider's own reader, and explain any other."""
    value = parse(body)
    if 200 <= status < 300:
        if type(value) is not dict:
            return Failure(Fault.BAD_REPLY, "the reply is not a JSON object")
        return explain(status, value) if value.get("error") else read(value)
    if 300 <= status < 400:
        return Failure(Fault.BAD_REQUEST, f"HTTP {status}, a redirect: correct `base_url`")
    # Gemini's Chat Completions endpoint wraps its error in a list.
    reply = mapping(value) or first(value)
    # An HTML page says no more than its status, and often names hosts.
    if not reply and not body.lstrip().startswith(b"<"):
        reply = {"message": body[:_MAX_READ_CHARS].decode(errors="replace")}
    return explain(status, reply)


def explain(status: int, reply: Json) -> Completion | Failure:
    """A reply that holds an error. A policy block is the model's refusal, not a failed call."""
    error = mapping(reply.get("error")) or reply
    said = _said(error)
    labels = _labels(error)
    wording = f"{string(error.get('param')) or ''} {said}".lower()
    # Inside HTTP 200, the error carries the status that it would have had.
    meant = status if status >= 300 else count(error.get("code")) or 500

    if _is_block(meant, error, labels, wording):
        return Completion(Message("assistant", (), Finish.REFUSAL), refusal=quote(said) or None)
    fault = _fault(meant, error, labels, wording)
    message = f"HTTP {status}" if status >= 300 else f"an error inside HTTP {status}"
    if detail := quote(said or ", ".join(labels)):
        message += f": {detail}"
    if fault in (Fault.BAD_REQUEST, Fault.NO_MODEL) and (remedy := _remedy(fault, wording)):
        message += f" ({remedy})"
    return Failure(fault, message, retry_info_s(error))


def quote(text: str) -> str:
    """A server's words as one short line, with no address and nothing a terminal would obey."""
    printable = "".join(c if c.isprintable() else " " for c in text[:_MAX_READ_CHARS])
    line = " ".join(_URL.sub("[url]", printable).split())
    return line if len(line) <= MAX_QUOTE_CHARS else f"{line[: MAX_QUOTE_CHARS - 1]}…"


def _said(error: Json) -> str:
    # OpenRouter keeps the vendor's own words under `raw`. FastAPI servers use `detail`.
    raw = mapping(error.get("metadata")).get("raw")
    parts = [error.get("message"), error.get("error"), error.get("detail"), raw]
    for problem in mappings(error.get("detail")):
        place = problem.get("loc")
        parts += [joined(place, ".") if type(place) is list else None, problem.get("msg")]
    return (joined(parts, " ") or "")[:_MAX_READ_CHARS]


def _labels(error: Json) -> list[str]:
    values = (
        mapping(error.get("details")).get("error_code"),
        mapping(error.get("metadata")).get("error_type"),
        *(detail.get("reason") for detail in mappings(error.get("details"))),
        error.get("code"),
        error.get("type"),
        error.get("status"),
    )
    return [label.lower() for label in map(string, values) if label]


def _is_block(status: int, error: Json, labels: list[str], wording: str) -> bool:
    if _BLOCK_LABELS.intersection(labels):
        return True
    if status == 403:
        return "flagged_input" in mapping(error.get("metadata")) or "requires moderation" in wording
    return status == 400 and "content filtering policy" in wording


def _fault(status: int, error: Json, labels: list[str], wording: str) -> Fault:
    for detail in mappings(error.get("details")):
        # Gemini words a spent day and a spent minute alike, and suggests a short wait for both.
        if "PerDay" in (joined(v.get("quotaId") for v in mappings(detail.get("violations"))) or ""):
            return Fault.QUOTA
    for label in labels:
        if label in _BY_LABEL:
            return _BY_LABEL[label]
    for statuses, pattern, fault in _BY_WORDING:
        if status in statuses and pattern.search(wording):
            return fault
    return _BY_STATUS.get(status, Fault.BAD_REQUEST if 400 <= status < 500 else Fault.SERVER)


def _remedy(fault: Fault, wording: str) -> str | None:
    # A complaint about a schema may quote its properties, which can be named like settings.
    if fault is Fault.BAD_REQUEST and _SCHEMA.search(wording):
        return "simplify the condition's schema, or run this model without it"
    if fault is Fault.NO_MODEL and not re.search(r"/v1/responses|tool use", wording):
        return None
    for pattern, remedy in _REMEDIES.items():
        if re.search(pattern, wording):
            return f"{remedy} in the model's file"
    return None
