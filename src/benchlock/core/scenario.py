"""One thing to ask, with its label."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from benchlock.core.task import Task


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
    task: "Task | None" = None
    """Where an agent works and for how long. The loaders of agent suites set it."""


Baseline = Callable[[Scenario], str]
"""Replies to a scenario as a model would."""
