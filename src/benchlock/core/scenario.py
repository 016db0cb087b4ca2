"""One thing to ask, with its label."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from benchlock.core.task import Task


ASSERT, THRESHOLD, DESCRIPTION = "assert", "threshold", "description"
"""The columns, and then the `inputs`, that state a case's test for `scorer: assertions`."""


class Example(NamedTuple):
    """A solved case, sent as a user's message and the assistant's reply."""

    prompt: str
    answer: str
    images: Sequence[bytes] = ()


class Continuation(NamedTuple):
    """A text whose likelihood is asked for."""

    context: str | None
    """What comes before it. None stands for the scenario's own prompt."""
    text: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Scenario:
    """One thing to ask. A model is sent `system`, `fewshot`, `messages` and `prompt`, in order."""

    id: str
    prompt: str = ""
    system: str | None = None
    fewshot: Sequence[Example] = ()
    messages: Sequence[Mapping[str, Any]] = ()
    """What was said before, as {role, content}. With no `prompt`, a user's last one becomes it."""
    images: Sequence[bytes] = ()
    """Sent with the prompt."""
    choices: Sequence[str] = ()
    """The options that the prompt lists, from A on."""
    tools: Sequence[Mapping[str, Any]] = ()
    """Offered to the model, as {name, description, parameters}. They are never run."""
    follow_ups: Sequence[str] = ()
    """Each is sent after a reply, and the last reply is the answer."""
    continuations: Sequence[Continuation] = ()
    """With any, nothing is generated: the answer is their likelihoods, taken on raw text."""
    is_raw: bool = False
    """It is sent as one text with no chat template. A chat API gets that as a user's message."""
    generation: Mapping[str, Any] = field(default_factory=dict)
    """Its own settings, which replace the project's defaults and nothing that was stated."""
    given: Mapping[str, Any] = field(default_factory=dict)
    """The JSON values that an application gets as its `inputs`. They hold no label."""

    # A model never sees the rest.
    target: Any = None
    """The label, as any JSON value."""
    inputs: Mapping[str, Any] = field(default_factory=dict)
    """The JSON values that the prompt was made from, for scorers, baselines and readers."""
    slices: Mapping[str, str] = field(default_factory=dict)
    cluster: str | None = None
    """Shared by scenarios that are not independent, such as the halves of a minimal pair."""
    task: "Task | None" = None
    """Where an agent works and for how long. The loaders of agent suites set it."""
    condition_system: str | None = None
    """What the run's condition added to `system`. It is set for scoring, and never stored."""

    @property
    def is_plain(self) -> bool:
        """Whether it sends only `system` and `prompt`."""
        parts = self.fewshot, self.messages, self.images, self.choices, self.tools, self.follow_ups
        others = self.continuations, self.is_raw, self.generation, self.given
        return not (any(parts) or any(others))

    @property
    def all_images(self) -> list[bytes]:
        return [data for each in self.fewshot for data in each.images] + list(self.images)


Baseline = Callable[[Scenario], str]
"""Replies to a scenario as a model would."""
