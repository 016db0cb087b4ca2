"""OpenAI's Responses API, which some models need, and most reasoning models need for tools."""

from collections.abc import Iterator, Mapping
from typing import Any

from benchlock.core.message import Finish, ToolResult, Usage
from benchlock.providers import decoding as read
from benchlock.providers.encoding import Json, bearer, put, spell, system_text, with_extras, without
from benchlock.providers.failures import decode_with
from benchlock.providers.urls import endpoint
from benchlock.providers.wire import Completion, Failure, Fault, Request

_FIELDS = {
    "max_tokens": "max_output_tokens",
    "temperature": "temperature",
    "top_p": "top_p",
    "reasoning_effort": "reasoning.effort",
}
_INCOMPLETE: Mapping[str | None, Finish] = {
    "max_output_tokens": Finish.LENGTH,
    "max_messages": Finish.LENGTH,
    "reasoning_deadline_exceeded": Finish.LENGTH,
    "content_filter": Finish.REFUSAL,
}


class Responses:
    default_base_url = "https://api.openai.com/v1"

    def url(self, base_url: str, model: str) -> str:
        return endpoint(base_url, "responses")

    def headers(self, key: str | None) -> dict[str, str]:
        return bearer(key)

    def encode(self, request: Request) -> Json:
        body = {
            "model": request.model,
            "input": list(_items(request)),
            **spell(request.generation, _FIELDS, "OpenAI's Responses API"),
        }
        if system := system_text(request.messages):
            body["instructions"] = system
        if request.schema is not None:
            schema = {"name": "answer", "schema": request.schema, "strict": True}
            put(body, "text.format", {"type": "json_schema", **schema})
        if request.tools:
            body["tools"] = [
                {
                    "type": "function",
                    "name": tool.name,
                    "description": tool.description,
                    "parameters": tool.parameters,
                    # No other provider constrains arguments unasked, and scores must compare.
                    "strict": False,
                }
                for tool in request.tools
            ]
        return with_extras(body, request.extra_body)

    def settings(self, body: Mapping[str, Any]) -> Json:
        return without(body, "input", "instructions", "tools")

    def decode(self, status: int, body: bytes) -> Completion | Failure:
        return decode_with(_completion, status, body)


def _items(request: Request) -> Iterator[Json]:
    for turn in request.messages:
        if turn.role in ("user", "assistant"):
            yield from turn.native or [{"role": turn.role, "content": turn.text or ""}]
        for result in turn.parts_of(ToolResult):
            call_id = result.call.id or ""
            yield {"type": "function_call_output", "call_id": call_id, "output": result.content}


def _completion(reply: Json) -> Completion | Failure:
    status = reply.get("status")
    if status in ("failed", "cancelled", "queued", "in_progress"):
        return Failure(Fault.SERVER, f"the response's status is {status}")
    items = read.mappings(reply.get("output"))
    if not items and status not in ("completed", "incomplete"):
        return Failure(Fault.BAD_REPLY, "the reply holds no output")

    messages = [item for item in items if item.get("type") == "message"]
    thoughts = [item for item in items if item.get("type") == "reasoning"]
    answers = [item for item in messages if item.get("phase") != "commentary"]
    if answers:
        # What the model says on its way to an answer is no part of that answer.
        thoughts += [item for item in messages if item.get("phase") == "commentary"]
    text = read.joined(_parts(answers or messages, "text"))
    reasoning = read.joined(_parts(thoughts, "text"), "\n\n")
    refusal = read.joined(_parts(messages, "refusal"))
    calls = tuple(
        read.tool_call(item.get("call_id"), item.get("name"), item.get("arguments", ""))
        for item in items
        if item.get("type") == "function_call"
    )
    stated = Finish.STOP
    if status == "incomplete":
        reason = read.string(read.mapping(reply.get("incomplete_details")).get("reason"))
        stated = _INCOMPLETE.get(reason, Finish.OTHER)
    usage = _usage(read.mapping(reply.get("usage")))
    return Completion(
        read.turn(text, reasoning, calls, Finish.REFUSAL if refusal else stated, usage, items),
        refusal=refusal,
        served_model=read.string(reply.get("model")),
        reported=_reported(reply),
    )


def _parts(items: list[Json], name: str) -> Iterator[Any]:
    for item in items:
        for part in read.mappings(item.get("content")) or read.mappings(item.get("summary")):
            yield part.get(name)


def _reported(reply: Json) -> Json:
    echoed = {
        "service_tier": read.string(reply.get("service_tier")),
        "temperature": read.amount(reply.get("temperature")),
        "top_p": read.amount(reply.get("top_p")),
        "reasoning_effort": read.string(read.mapping(reply.get("reasoning")).get("effort")),
    }
    return {name: value for name, value in echoed.items() if value is not None}


def _usage(usage: Json) -> Usage:
    cache = read.mapping(usage.get("input_tokens_details"))
    details = read.mapping(usage.get("output_tokens_details"))
    return Usage(
        input_tokens=read.count(usage.get("input_tokens")),
        output_tokens=read.count(usage.get("output_tokens")),
        cached_tokens=read.count(cache.get("cached_tokens")),
        cache_write_tokens=read.count(cache.get("cache_write_tokens")),
        reasoning_tokens=read.count(details.get("reasoning_tokens")),
        cost_usd=read.amount(usage.get("cost")),
    )
