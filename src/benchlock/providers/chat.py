"""OpenAI's Chat Completions, and the gateways and local servers that speak it."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from benchlock.core.message import Finish, ToolCall, ToolResult, Usage
from benchlock.errors import BenchlockError
from benchlock.providers import decoding as read
from benchlock.providers.encoding import Json, bearer, spell, with_extras, without
from benchlock.providers.failures import decode_with, explain
from benchlock.providers.urls import endpoint
from benchlock.providers.wire import Completion, Failure, Fault, Request

CAP_FIELDS = ("max_tokens", "max_completion_tokens")

_FIELDS = {name: name for name in ("temperature", "top_p", "seed", "stop", "reasoning_effort")}
_FINISHES: Mapping[str | None, Finish] = {
    "stop": Finish.STOP,
    "tool_calls": Finish.TOOL_CALLS,
    "function_call": Finish.TOOL_CALLS,
    "length": Finish.LENGTH,
    "content_filter": Finish.REFUSAL,
}


class ChatCompletions:
    default_base_url = "https://api.openai.com/v1"

    def url(self, base_url: str, model: str) -> str:
        return endpoint(base_url, "chat/completions")

    def headers(self, key: str | None) -> dict[str, str]:
        return bearer(key)

    def encode(self, request: Request) -> Json:
        # Servers ignore a field that they don't know, so a misspelt cap would be no cap.
        if request.cap_field not in CAP_FIELDS:
            raise BenchlockError(f"`cap_field` must be {' or '.join(CAP_FIELDS)}")
        fields = {**_FIELDS, "max_tokens": request.cap_field}
        body = {
            "model": request.model,
            "messages": list(_messages(request)),
            **spell(request.generation, fields, "Chat Completions"),
        }
        if request.schema is not None:
            schema = {"name": "answer", "schema": request.schema, "strict": True}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        if request.tools:
            functions = (
                {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
                for tool in request.tools
            )
            body["tools"] = [{"type": "function", "function": function} for function in functions]
        return with_extras(body, request.extra_body)

    def settings(self, body: Mapping[str, Any]) -> Json:
        return without(body, "messages", "tools")

    def decode(self, status: int, body: bytes) -> Completion | Failure:
        return decode_with(_completion, status, body)


def _messages(request: Request) -> Iterator[Json]:
    for turn in request.messages:
        if turn.role != "tool":
            yield {"role": turn.role, **(turn.native or {"content": turn.text or ""})}
        for result in turn.parts_of(ToolResult):
            yield {"role": "tool", "tool_call_id": result.call.id or "", "content": result.content}


def _completion(reply: Json) -> Completion | Failure:
    choice = read.first(reply.get("choices"))
    reason = read.string(choice.get("finish_reason"))
    usage = _usage(read.mapping(reply.get("usage")))
    if choice.get("error") or reason in ("error", "abort"):
        return _interrupted(choice, usage)
    message = read.mapping(choice.get("message"))
    stated = _FINISHES.get(reason, Finish.OTHER)
    if not message and stated is not Finish.REFUSAL:
        return Failure(Fault.BAD_REPLY, "the reply holds no message")

    content, refusal = message.get("content"), read.string(message.get("refusal"))
    if type(content) is list:
        parts = read.mappings(content)
        refusal = refusal or read.joined(part.get("refusal") for part in parts)
        content = read.joined(p.get("text") for p in parts if p.get("type", "text") == "text")
    elif content is not None and type(content) is not str:
        return Failure(Fault.BAD_REPLY, "the message's content is not text")
    reasoning = read.string(message.get("reasoning_content") or message.get("reasoning"))
    stated = Finish.REFUSAL if refusal else stated
    calls = tuple(map(_tool_call, read.mappings(message.get("tool_calls"))))
    return Completion(
        read.turn(read.string(content), reasoning, calls, stated, usage, message or None),
        refusal=refusal,
        served_model=read.string(reply.get("model")),
        reported=read.strings(reply, "system_fingerprint", "service_tier", "provider"),
    )


def _interrupted(choice: Json, usage: Usage) -> Completion | Failure:
    """Generation began, so whatever broke it off, the call may have been charged."""
    outcome = explain(200, {"error": choice.get("error") or "generation was broken off"})
    if isinstance(outcome, Failure):
        return replace(outcome, fault=Fault.SERVER)
    return replace(outcome, message=replace(outcome.message, usage=usage))


def _tool_call(call: Json) -> ToolCall:
    function = read.mapping(call.get("function"))
    return read.tool_call(call.get("id"), function.get("name"), function.get("arguments", ""))


def _usage(usage: Json) -> Usage:
    prompt = read.count(usage.get("prompt_tokens"))
    output = read.count(usage.get("completion_tokens"))
    if prompt is not None and output is not None:
        # Some servers count reasoning in the total alone, and bill it all the same.
        output = max(output, (read.count(usage.get("total_tokens")) or 0) - prompt)
    cache = read.mapping(usage.get("prompt_tokens_details"))
    details = read.mapping(usage.get("completion_tokens_details"))
    return Usage(
        input_tokens=prompt,
        output_tokens=output,
        cached_tokens=read.count(cache.get("cached_tokens")),
        cache_write_tokens=read.count(cache.get("cache_write_tokens")),
        reasoning_tokens=read.count(details.get("reasoning_tokens")),
        cost_usd=_cost(usage.get("cost")),
    )


def _cost(cost: Any) -> float | None:
    """OpenRouter states a number of dollars, and Kaggle an object of nanodollars."""
    if type(cost) is not dict:
        return read.amount(cost)
    prompt = read.amount(cost.get("input_tokens_cost_nanodollars"))
    output = read.amount(cost.get("output_tokens_cost_nanodollars"))
    return None if prompt is None or output is None else (prompt + output) / 1e9
