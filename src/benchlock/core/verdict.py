"""What a suite's own code gives and gets."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, slots=True, kw_only=True)
class Scenario:
    """One thing to ask. A model is sent `system` and `prompt`, and sees no other field."""

    id: str
    prompt: str
    system: str | None = None
    target: Any = None
    """The label, as any JSON value."""
    inputs: Mapping[str, Any] = field(default_factory=dict)
    """The JSON values that the prompt was made from, for scorers, baselines and readers."""
    slices: Mapping[str, str] = field(default_factory=dict)
    cluster: str | None = None
    """Shared by scenarios that are not independent, such as the halves of a minimal pair."""
    task: Mapping[str, Any] | None = None
    """Where an agent works and for how long. The loaders of agent suites set it."""


@dataclass(frozen=True, slots=True)
class Check:
    name: str
    passed: bool
    expected: str | None = None
    actual: str | None = None


@dataclass(frozen=True, slots=True)
class Verdict:
    """A trial passes when all of its checks do."""

    checks: Sequence[Check]
    measures: Mapping[str, float] = field(default_factory=dict)
    """Flags and numbers that the report averages beside the score. They never change it."""
    cause: str | None = None
    """Why the trial failed, from a small set of phrases that the report counts."""

    @property
    def passed(self) -> bool:
        return bool(self.checks) and all(check.passed for check in self.checks)


class FormatError(ValueError):
    """Raised by a parser when a reply breaks the format. That is the model's failure."""


Parser = Callable[[str], Any]
"""Turns a reply's text into an answer, which is any JSON value."""
Scorer = Callable[[Any, Scenario], Verdict | bool]
Baseline = Callable[[Scenario], str]
"""Replies to a scenario as a model would."""
