"""All that a scenario sends, as labelled pieces of text."""

import json
from collections.abc import Iterator, Sequence

from benchlock.core.scenario import Scenario
from benchlock.store.images import image_hash, media_type

Piece = tuple[str, str]


def opening(scenario: Scenario) -> Iterator[Piece]:
    """What the first request holds between the system prompt and the prompt."""
    for tool in scenario.tools:
        yield "tool on offer", json.dumps(tool, ensure_ascii=False)
    for example in scenario.fewshot:
        yield from _images("example's image", example.images)
        yield from (("example", example.prompt), ("example's answer", example.answer))
    for message in scenario.messages:
        role = "tool result" if message["role"] == "tool" else message["role"]
        if message["content"] or role != "assistant":
            yield role, message["content"]
        for call in message.get("tool_calls", ()):
            yield "tool call", f"{call['name']}({call['arguments']})"
    yield from _images("image", scenario.images)


def continuations(scenario: Scenario) -> Iterator[Piece]:
    """The texts whose likelihoods are asked for, each after the prompt or its own context."""
    for context, text in scenario.continuations:
        yield "continuation", text if context is None else f"{context}▸{text}"


def _images(label: str, images: Sequence[bytes]) -> Iterator[Piece]:
    for data in images:
        yield label, f"{media_type(data)}, {len(data):,} bytes, SHA-256 {image_hash(data)}"
