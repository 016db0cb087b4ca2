"""From a reply's status and bytes to its outcome: the steps that all formats share."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace

from benchlock.core.likelihood import Likelihoods
from benchlock.core.message import Finish, Message, Usage
from benchlock.models import streams
from benchlock.models.decoding import amount, mapping, parse
from benchlock.models.encoding import Json
from benchlock.models.failures import explain, explain_status, quote
from benchlock.models.policy import POLICY
from benchlock.models.wire import Completion, Failure, Fault

_WORDS: Mapping[Finish | Fault, str] = {
    Finish.STOP: "stop end_turn stop_sequence eos eos_token",
    Finish.TOOL_CALLS: "tool_calls tool_use function_call",
    Finish.LENGTH: """
        length model_length max_tokens max_output_tokens max_messages
        model_context_window_exceeded reasoning_deadline_exceeded
    """,
    Finish.REFUSAL: """
        refusal sensitive content_filter content_filtered guardrail_intervened
        safety recitation language blocklist prohibited_content spii escalation model_armor
        image_safety image_recitation image_prohibited_content
    """,
    Finish.BAD_OUTPUT: """
        schema_enforcement_failed malformed_function_call malformed_response malformed_tool_use
        malformed_model_output unexpected_tool_call too_many_tool_calls no_image
    """,
    Fault.SERVER: "error abort aborted cancelled network_error insufficient_system_resource",
    Fault.UNFINISHED: "continuation pause_turn",
    Fault.BAD_REQUEST: "missing_thought_signature",
    Fault.ACCESS: "pup_limited_disabled",
}
_MEANINGS = {word: meaning for meaning, words in _WORDS.items() for word in words.split()}
_WORD = re.compile(r"[^\W_]{1,16}")
# Servers count a little otherwise than one another, so a shortfall of so few tokens is believed.
_SLACK_TOKENS = 100
Read = Callable[[Json, int], Completion | Failure]
Join = Callable[[list[Json], int], streams.Joined]

# The same request would meet these again, however far its reply had come.
_LASTING = (Fault.REJECTED, Fault.BAD_REQUEST, Fault.CONTEXT)


def finish_of(reason: str | None, native: str | None = None) -> Finish | Failure:
    """A gateway may also give the vendor's `native` reason, which can say more than its own."""
    meaning = _meaning(native)
    if meaning in (Finish.STOP, Finish.TOOL_CALLS, Finish.OTHER):
        meaning = _meaning(reason)
    else:
        reason = native
    if isinstance(meaning, Fault):
        return Failure(meaning, f"the reply's finish reason is {quote(reason or '')}")
    return meaning


def _meaning(reason: str | None) -> Finish | Fault:
    # Gemini's Chat Completions endpoint gives two words, such as "content_filter: RECITATION".
    words = reversed((reason or "").lower().split(": "))
    return next((_MEANINGS[word] for word in words if word in _MEANINGS), Finish.OTHER)


def believed_usage(reply: Message) -> Usage:
    """Without the counts that cannot be true. Servers that count nothing often send zeros."""
    usage = reply.usage
    if usage.input_tokens == 0:
        usage = replace(usage, input_tokens=None, cached_tokens=None)
    if usage.output_tokens is not None and is_longer_than(reply, usage.output_tokens):
        usage = replace(usage, output_tokens=None, reasoning_tokens=None)
    # A gateway works its cost out from the same counts.
    if usage is not reply.usage and not usage.cost_usd:
        usage = replace(usage, cost_usd=None)
    return usage


def is_longer_than(reply: Message, tokens: int) -> bool:
    """Whatever the tokenizer: none gets through a text at two words a token."""
    text, most_words = written(reply), 2 * (tokens + _SLACK_TOKENS)
    if not tokens:
        return bool(text)
    return len(text) > 2 * most_words and len(_WORD.findall(text)) > most_words


def written(reply: Message) -> str:
    """All that the model is seen to have written."""
    if reply.parts_of(Likelihoods):
        return ""
    calls = (call.name + call.arguments for call in reply.tool_calls)
    return " ".join(filter(None, (reply.reasoning, reply.text, *calls)))


def stated_cost(usage: Json) -> float | None:
    """USD, or None unless the whole of it is stated."""
    cost = usage.get("cost")
    if type(cost) is dict:  # Kaggle
        prompt = amount(cost.get("input_tokens_cost_nanodollars"))
        output = amount(cost.get("output_tokens_cost_nanodollars"))
        return None if prompt is None or output is None else (prompt + output) / 1e9
    if (fee := amount(cost)) is None:
        return amount(mapping(usage.get("pydantic_ai_gateway")).get("cost_estimate"))
    upstream = amount(mapping(usage.get("cost_details")).get("upstream_inference_cost"))
    # With the user's own vendor key, OpenRouter's `cost` is only its fee, and the vendor bills the
    # rest. With OpenRouter's key, `cost` includes the upstream cost.
    if usage.get("is_byok", fee == 0 and upstream is not None):
        return None if upstream is None else fee + upstream
    return fee


def decode_with(
    read: Read, join: Join, status: int, body: bytes, version: int
) -> Completion | Failure:
    """`read` takes a provider's whole reply, and `join` makes one out of a stream."""
    if not 200 <= status < 300:
        return explain_status(status, body, version)
    if not streams.is_stream(body):
        return _outcome(read, status, parse(body), version)
    reply, began, ended = join(streams.events(body), version)
    if not (ended or reply.get("error")):
        return Failure(Fault.CONNECTION, "the stream broke off before its closing event")
    outcome = _outcome(read, status, reply, version)
    if began and isinstance(outcome, Failure) and not POLICY[outcome.fault].billable:
        return after_output(outcome, version)
    return outcome


def after_output(failure: Failure, version: int) -> Failure:
    """Generation began, so whatever broke it off, the call may have been charged."""
    if version > 2 and failure.fault in _LASTING:
        return replace(failure, follows_output=True)
    return replace(failure, fault=Fault.SERVER)


def _outcome(read: Read, status: int, reply: object, version: int) -> Completion | Failure:
    if type(reply) is not dict:
        return Failure(Fault.BAD_REPLY, "the reply is not a JSON object")
    if reply.get("error"):
        return explain(status, reply, version)
    outcome = read(reply, version)
    if version > 1 and isinstance(outcome, Completion):
        said = outcome.message
        if said.finish is Finish.OTHER and not (said.parts or said.usage.output_tokens):
            return Failure(Fault.BAD_REPLY, "the reply is empty, and does not say why")
    return outcome
