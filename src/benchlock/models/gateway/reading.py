"""What an agent's request tells of its work. The four APIs' spellings do not overlap."""

import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import takewhile
from typing import Any

from benchlock.core.launch import RelayedCall, Result
from benchlock.core.message import Message
from benchlock.models import decoding as read
from benchlock.models.encoding import Json

# No text of the sandbox's is in these, and a provider would refuse them if they were changed.
_OPAQUE = {
    *("type", "role", "name", "id", "call_id", "tool_call_id", "tool_use_id"),
    *("signature", "thoughtSignature", "thinking", "encrypted_content", "data", "url", "image_url"),
}
# Tool calls of the Responses API that only an outside agent offers, and what holds their arguments.
_OTHER_CALLS = {
    "custom_tool_call": "input",
    "local_shell_call": "action",
    "apply_patch_call": "operation",
}


def relayed_call(conversation: Any, offers_tools: bool) -> RelayedCall:
    """A request that has no reply yet."""
    news = list(takewhile(lambda item: not _is_models(item), read.mappings(conversation)[::-1]))
    news.reverse()
    results = [result for item in news for result in _results(item)]
    said = [_text(_content(item)) for item in news if item.get("role") == "user"]
    if type(conversation) is str:
        said = [conversation]
    return RelayedCall(offers_tools, results, read.joined(said, "\n") or "", None)


def last_asked(conversation: Any) -> str:
    """The tool results and the user's text that follow the model's last turn."""
    sent = relayed_call(conversation, False)
    return "\n".join(filter(None, [*(each.text for each in sent.results), sent.said]))


def with_all_calls(reply: Message) -> Message:
    """The decoders read only the kind of tool call that Benchlock's own tools get."""
    calls = (
        read.tool_call(item.get("call_id"), item.get("name") or kind, item.get(_OTHER_CALLS[kind]))
        for item in read.mappings(reply.native)
        if (kind := str(item.get("type"))) in _OTHER_CALLS
    )
    return replace(reply, parts=(*reply.parts, *calls), native=None)


def redacted(value: Any, redact: Callable[[str], str]) -> Any:
    if type(value) is dict:
        return {
            name: inner if name in _OPAQUE and type(inner) is str else redacted(inner, redact)
            for name, inner in value.items()
        }
    if type(value) is list:
        return [redacted(inner, redact) for inner in value]
    return redact(value) if type(value) is str else value


def _is_models(item: Json) -> bool:
    return item.get("role") in ("assistant", "model") or str(item.get("type")).endswith("_call")


def _content(item: Json) -> Any:
    return item.get("content") or item.get("parts")


def _results(item: Json) -> Iterator[Result]:
    if item.get("role") == "tool" and "tool_call_id" in item:
        yield Result(str(item["tool_call_id"]), _text(item.get("content")))
    elif str(item.get("type")).endswith("_call_output"):
        yield Result(str(item.get("call_id") or item.get("id")), _text(item.get("output")))
    for part in read.mappings(_content(item)):
        if part.get("type") == "tool_result":
            is_error = flag if type(flag := part.get("is_error")) is bool else None
            yield Result(str(part.get("tool_use_id")), _text(part.get("content")), is_error)
        elif answer := read.mapping(part.get("functionResponse") or part.get("function_response")):
            values = list(read.mapping(answer.get("response")).values())
            is_text = len(values) == 1 and type(values[0]) is str
            text = values[0] if is_text else json.dumps(answer.get("response"), ensure_ascii=False)
            yield Result(str(answer.get("id") or answer.get("name")), _text(text))


def _text(content: Any) -> str:
    texts = (part.get("text") for part in read.mappings(content))
    return read.string(content) or read.joined(texts, "\n") or ""
