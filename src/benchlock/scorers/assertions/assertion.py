"""One assertion as a scenario holds it, and what comes of it."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple

from pydantic import Field, JsonValue

from benchlock.core.documents import Typed
from benchlock.core.scenario import ASSERT, Scenario

SET, RUBRIC, PYTHON, LATENCY, COST = "assert-set", "llm-rubric", "python", "latency", "cost"
NOT, FILE, IN_METADATA = "not-", "file://", "context.metadata."


class Assertion(Typed):
    """Its templates are rendered and its files read by now, all but a file of Python."""

    type: str
    value: JsonValue = None
    threshold: float | None = None
    weight: float = Field(default=1, ge=0)
    metric: str | None = None
    transform: str | None = None
    """A path that starts with `IN_METADATA`. What lies there is checked in place of the reply."""
    config: dict[str, JsonValue] = {}
    normalize: bool | Literal["NFC", "NFD", "NFKC", "NFKD"] = Field(
        default=False, alias="normalizeUnicode"
    )
    members: list["Assertion"] = Field(default=[], alias="assert")
    options: dict[str, Any] | None = None
    """Those of a built-in scorer. None for a type of promptfoo's."""

    @property
    def kind(self) -> str:
        return self.type.removeprefix(NOT)

    @property
    def is_negated(self) -> bool:
        return self.type.startswith(NOT)


class Found(NamedTuple):
    """What a type finds in a reply, before `not-` and the weight have their say."""

    holds: bool | None
    """None where it cannot be told. That fails, under `not-` too."""
    expected: str
    actual: str
    score: float | None = None
    """Where it is more than 1 or 0."""


def assertions_in(scenario: Scenario) -> list[Assertion]:
    return [Assertion.model_validate(each) for each in scenario.inputs[ASSERT]]


def flattened(assertions: Iterable[Assertion]) -> Iterator[Assertion]:
    """With each set's members in its place."""
    for each in assertions:
        yield from flattened(each.members) if each.kind == SET else [each]
