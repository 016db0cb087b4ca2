"""A model's earlier turn as it is sent back: without the reasoning that it wrote into its text.

Reasoning in a block or a field of its own is untouched, since vendors sign it and insist on it.
"""

from copy import deepcopy
from dataclasses import replace
from typing import Any

from benchlock.core.message import Message, Text
from benchlock.models.decoding import joined, mappings, string
from benchlock.models.encoding import Json
from benchlock.models.reasoning import split_reasoning

# This decides requests, so it does not follow the newest decoding.
_MARKS_VERSION = 3


def earlier_answer(text: str, calls_tools: bool) -> str:
    return split_reasoning(text, None, _MARKS_VERSION, calls_tools)[0] or ""


def without_marked_reasoning(turn: Message) -> Message:
    # Only a reply has an ending. An author's example is sent as it was written.
    if turn.finish is None:
        return turn
    answer = turn.text or ""
    if turn.native is None and not turn.reasoning:
        # An application's reply comes as it was written.
        answer = earlier_answer(answer, bool(turn.tool_calls))
    if (_text_in(turn.native) if turn.native else turn.text) == (answer or None):
        return turn
    others = (part for part in turn.parts if not isinstance(part, Text))
    return replace(turn, parts=(Text(answer), *others), native=_with_text(turn.native, answer))


def _text_in(native: Any) -> str | None:
    if isinstance(native, dict) and isinstance(native.get("content"), str):
        return string(native["content"])
    return joined(each["text"] for each in _text_blocks(native))


def _with_text(native: Any, answer: str) -> Any:
    """A turn in any API's own form, with `answer` in place of its text."""
    if isinstance(native, dict) and isinstance(native.get("content"), str):
        return native | {"content": answer}
    native = deepcopy(native)
    if blocks := _text_blocks(native):
        for each in blocks:
            each["text"] = answer if each is blocks[-1] else ""
        # The APIs refuse a block of no text, unless it carries a signature.
        empty = {id(each) for each in blocks if not each["text"] and "thoughtSignature" not in each}
        _parts(native)[:] = [part for part in _parts(native) if id(part) not in empty]
    return native


def _parts(native: Any) -> Any:
    return native.get("content") if isinstance(native, dict) else native


def _text_blocks(native: Any) -> list[Json]:
    return [
        each
        for part in mappings(_parts(native))
        for each in (mappings(part.get("content")) if part.get("type") == "message" else [part])
        if _is_said(each)
    ]


def _is_said(part: Json) -> bool:
    is_text = part.get("type", "text") in ("text", "output_text")
    return is_text and isinstance(part.get("text"), str) and not part.get("thought")
