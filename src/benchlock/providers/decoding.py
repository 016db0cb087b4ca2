"""Reading a reply in which any value may be missing or of the wrong type."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any

from benchlock.core.message import Finish, Message, Reasoning, Text, ToolCall, Usage
from benchlock.providers.encoding import Json

MAX_NESTING = 100
# Far above any real count or cost, and low enough for sums to fit a table's integers.
_MAX_AMOUNT = 10**12

_JSON = json.JSONDecoder(parse_constant=lambda _: None)
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_THOUGHT = re.compile(r"\s*<think>(.*?)(?:</think>\s*|\Z)", re.DOTALL)
_END_OF_THOUGHT = re.compile(r"</think>(?:\r?\n\s*|\Z)")


def parse(body: bytes) -> Any:
    """The body's JSON, or None."""
    try:
        value = _JSON.decode(body.decode(errors="replace"))
    except (ValueError, RecursionError):
        return None
    # The parser's own limit varies with the caller's stack, and a verdict must not.
    if body.count(b"{") + body.count(b"[") > MAX_NESTING and _too_deep(value):
        return None
    return value


def _too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_NESTING):
        level = [
            child
            for parent in level
            for child in (parent if type(parent) is list else mapping(parent).values())
            if type(child) in (list, dict)
        ]
    return bool(level)


def mapping(value: Any) -> Json:
    return value if type(value) is dict else {}


def mappings(value: Any) -> list[Json]:
    return [item for item in value if type(item) is dict] if type(value) is list else []


def first(value: Any) -> Json:
    return mapping(value[0]) if type(value) is list and value else {}


def string(value: Any) -> str | None:
    """Text that a table can hold, or None where there is none."""
    if type(value) is not str or not value:
        return None
    return value if value.isascii() and "\0" not in value else _UNSTORABLE.sub("\ufffd", value)


def joined(values: Iterable[Any], separator: str = "") -> str | None:
    return separator.join(filter(None, map(string, values))) or None


def strings(source: Json, *names: str) -> Json:
    return {name: text for name in names if (text := string(source.get(name)))}


def count(value: Any) -> int | None:
    return value if type(value) is int and 0 <= value < _MAX_AMOUNT else None


def amount(value: Any) -> float | None:
    return float(value) if type(value) in (int, float) and 0 <= value < _MAX_AMOUNT else None


def tool_call(call_id: Any, name: Any, arguments: Any) -> ToolCall:
    written = arguments if type(arguments) is str else json.dumps(arguments, ensure_ascii=False)
    return ToolCall(string(call_id), string(name) or "", string(written) or "")


def turn(
    text: str | None,
    thought: str | None,
    calls: Sequence[ToolCall],
    stated: Finish,
    usage: Usage,
    native: Any,
) -> Message:
    text, thought = split_reasoning(text, thought)
    parts = (*([Reasoning(thought)] if thought else ()), *([Text(text)] if text else ()), *calls)
    # Servers disagree on how a turn with tool calls ends, so the calls themselves decide.
    if calls and stated in (Finish.STOP, Finish.OTHER):
        stated = Finish.TOOL_CALLS
    elif stated is Finish.TOOL_CALLS and not calls:
        stated = Finish.BAD_OUTPUT
    return Message("assistant", parts, stated, usage, native)


def split_reasoning(text: str | None, reasoning: str | None) -> tuple[str | None, str | None]:
    """The answer and the reasoning, once leading think tags have moved from one to the other."""
    if text is None or "think>" not in text:
        return text, reasoning
    thoughts, start = [reasoning], 0
    while block := _THOUGHT.match(text, start):
        thoughts.append(block[1].strip())
        start = block.end()
    # Some chat templates put the opening tag in the prompt, so only the closing one comes back.
    end = None if start or reasoning else _END_OF_THOUGHT.search(text)
    if end and "<think>" not in text[: end.start()]:
        thoughts.append(text[: end.start()].strip())
        start = end.end()
    return text[start:] or None, joined(thoughts, "\n\n")
