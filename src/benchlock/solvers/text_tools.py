"""A solver's tools for a model with `tools: text`: told in the system prompt, called in tags."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace

from benchlock.core.message import Message, Tool, ToolCall, ToolResult
from benchlock.models.decoding import mapping, parse

# Other words would need a new version of the encoding.
_HOW_TO_CALL = (
    "You have these tools:\n{}\n\nTo call one, reply with "
    '<tool_call>{{"name": "NAME", "arguments": {{...}}}}</tool_call> and wait for its result.'
)
_CALL = re.compile(r"<tool_call>(.*?)(?:</tool_call>|\Z)", re.DOTALL)


def instructions(tools: Sequence[Tool]) -> str:
    described = (
        {"name": each.name, "description": each.description, "parameters": each.parameters}
        for each in tools
    )
    return _HOW_TO_CALL.format("\n".join(map(json.dumps, described)))


def with_calls(reply: Message) -> Message:
    """Only its first call counts, as later ones were written without having seen its result."""
    if not (found := _CALL.search(reply.text or "")):
        return reply
    written = mapping(parse(found[1].encode(errors="replace")))
    arguments = json.dumps(written.get("arguments", {})) if written else found[1]
    call = ToolCall(None, str(written.get("name", "")), arguments)
    return replace(reply, parts=(*reply.parts, call))


def as_text(message: Message) -> Message:
    if results := message.parts_of(ToolResult):
        return Message.user("\n".join(f"<tool_result>{x.content}</tool_result>" for x in results))
    return replace(message, parts=tuple(x for x in message.parts if not isinstance(x, ToolCall)))
