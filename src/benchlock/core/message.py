"""A conversation with a model, free of any vendor's spelling."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Literal, Self, TypeVar


class Finish(StrEnum):
    STOP = "stop"
    TOOL_CALLS = "tool_calls"
    LENGTH = "length"
    REFUSAL = "refusal"
    BAD_OUTPUT = "bad_output"
    OTHER = "other"


@dataclass(frozen=True, slots=True)
class Text:
    text: str


@dataclass(frozen=True, slots=True)
class Reasoning:
    text: str


@dataclass(frozen=True, slots=True)
class Image:
    media_type: str
    data: bytes


@dataclass(frozen=True, slots=True)
class Tool:
    name: str
    description: str
    parameters: Mapping[str, Any]
    run: Callable[..., Any] | None = None
    """What a suite's own solver calls with the arguments, by name."""


class ToolError(Exception):
    """A tool refuses a call. The model is told why, and the trial goes on."""


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str | None
    name: str
    arguments: str
    """As the model wrote them, so not always valid JSON."""


@dataclass(frozen=True, slots=True)
class ToolResult:
    call: ToolCall
    content: str
    is_error: bool = False


@dataclass(frozen=True, slots=True)
class Usage:
    """Input includes cached tokens, and output includes reasoning. Unknown is None."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None
    reasoning_tokens: int | None = None
    cost_usd: float | None = None
    """Only where the reply itself states it."""
    hour_cache_write_tokens: int | None = None
    """Those of the cache writes that are kept for an hour, at a higher price."""
    web_searches: int | None = None
    service_tier: str | None = None
    """Only where it is not the standard one."""


Part = Text | Reasoning | Image | ToolCall | ToolResult
_Kind = TypeVar("_Kind", bound=Part)


@dataclass(frozen=True, slots=True)
class Message:
    role: Literal["system", "user", "assistant", "tool"]
    parts: tuple[Part, ...]
    finish: Finish | None = None
    usage: Usage = Usage()
    native: Any = None
    """A model's turn as received. Vendors sign it, so it is sent back untouched."""
    duration_ms: int | None = None
    """The wait for a model's turn, retries included."""

    @classmethod
    def system(cls, text: str) -> Self:
        return cls("system", (Text(text),))

    @classmethod
    def user(cls, text: str, *images: Image) -> Self:
        return cls("user", (*images, Text(text)))

    @classmethod
    def assistant(cls, text: str | None, *calls: ToolCall) -> Self:
        return cls("assistant", calls if text is None else (Text(text), *calls))

    @classmethod
    def tool(cls, *results: ToolResult) -> Self:
        return cls("tool", results)

    def parts_of(self, kind: type[_Kind]) -> tuple[_Kind, ...]:
        return tuple([part for part in self.parts if isinstance(part, kind)])

    @property
    def text(self) -> str | None:
        return "".join([part.text for part in self.parts_of(Text)]) or None

    @property
    def reasoning(self) -> str | None:
        return "\n\n".join([part.text for part in self.parts_of(Reasoning)]) or None

    @property
    def tool_calls(self) -> tuple[ToolCall, ...]:
        return self.parts_of(ToolCall)
