"""Anthropic's Messages API."""

from collections.abc import Mapping
from typing import Any

from benchlock.core.message import Finish, Message, ToolResult, Usage
from benchlock.providers import decoding as read
from benchlock.providers.encoding import Json, put, spell, system_text, with_extras, without
from benchlock.providers.failures import decode_with
from benchlock.providers.urls import endpoint
from benchlock.providers.wire import Completion, Failure, Fault, Request

API_VERSION = "2026-10-21"

# This version of the API has no temperature and no top_p, and none has had a seed.
_FIELDS = {
    "max_tokens": "max_tokens",
    "stop": "stop_sequences",
    "reasoning_effort": "output_config.effort",
}
_FINISHES: Mapping[str | None, Finish] = {
    "end_turn": Finish.STOP,
    "stop_sequence": Finish.STOP,
    "tool_use": Finish.TOOL_CALLS,
    "max_tokens": Finish.LENGTH,
    "model_context_window_exceeded": Finish.LENGTH,
    "refusal": Finish.REFUSAL,
    "schema_enforcement_failed": Finish.BAD_OUTPUT,
}


class Anthropic:
    default_base_url = "https://api.anthropic.com/v1"

    def url(self, base_url: str, model: str) -> str:
        return endpoint(base_url, "messages")

    def headers(self, key: str | None) -> dict[str, str]:
        return {"anthropic-version": API_VERSION} | ({"x-api-key": key} if key else {})

    def encode(self, request: Request) -> Json:
        body = {
            "model": request.model,
            "messages": [_message(turn) for turn in request.messages if turn.role != "system"],
            **spell(request.generation, _FIELDS, "Anthropic's API"),
        }
        if system := system_text(request.messages):
            body["system"] = system
        if request.schema is not None:
            put(body, "output_config.format", {"type": "json_schema", "schema": request.schema})
        if request.tools:
            body["tools"] = [
                {"name": t.name, "description": t.description, "input_schema": t.parameters}
                for t in request.tools
            ]
        return with_extras(body, request.extra_body)

    def settings(self, body: Mapping[str, Any]) -> Json:
        return without(body, "messages", "system", "tools")

    def decode(self, status: int, body: bytes) -> Completion | Failure:
        return decode_with(_completion, status, body)


def _message(turn: Message) -> Json:
    if turn.role != "tool":
        return {"role": turn.role, "content": turn.native or turn.text or ""}
    results = [
        {
            "type": "tool_result",
            "tool_use_id": result.call.id or "",
            "content": result.content,
            "is_error": result.is_error,
        }
        for result in turn.parts_of(ToolResult)
    ]
    return {"role": "user", "content": results}


def _completion(reply: Json) -> Completion | Failure:
    blocks = read.mappings(reply.get("content"))
    reason = read.string(reply.get("stop_reason"))
    if type(reply.get("content")) is not list or not (blocks or reason):
        return Failure(Fault.BAD_REPLY, "the reply holds no content")

    stated = _FINISHES.get(reason, Finish.OTHER)
    # Output that failed schema enforcement is to be discarded, and its tools never run.
    usable = [] if stated is Finish.BAD_OUTPUT else blocks
    text = read.joined(block.get("text") for block in usable if block.get("type") == "text")
    reasoning = read.joined((block.get("thinking") for block in blocks), "\n\n")
    calls = tuple(
        read.tool_call(block.get("id"), block.get("name"), block.get("input"))
        for block in usable
        if block.get("type") == "tool_use"
    )
    details = read.mapping(reply.get("stop_details")) if stated is Finish.REFUSAL else {}
    usage = read.mapping(reply.get("usage"))
    return Completion(
        read.turn(text, reasoning, calls, stated, _usage(usage), blocks),
        refusal=read.joined((details.get("category"), details.get("explanation")), ": "),
        served_model=read.string(reply.get("model")),
        reported=read.strings(usage, "service_tier", "speed"),
    )


def _usage(usage: Json) -> Usage:
    uncached = read.count(usage.get("input_tokens"))
    cached = read.count(usage.get("cache_read_input_tokens"))
    written = read.count(usage.get("cache_creation_input_tokens"))
    details = read.mapping(usage.get("output_tokens_details"))
    return Usage(
        input_tokens=None if uncached is None else uncached + (cached or 0) + (written or 0),
        output_tokens=read.count(usage.get("output_tokens")),
        cached_tokens=cached,
        cache_write_tokens=written,
        reasoning_tokens=read.count(details.get("thinking_tokens")),
    )
