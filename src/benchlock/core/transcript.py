"""What happened in one trial, whichever solver drove it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeVar

from pydantic import JsonValue, TypeAdapter

from benchlock.core.message import Finish, Message

Value = TypeVar("Value")


class Ending(StrEnum):
    """Any but the first is the model's failure, however right its work."""

    FINISHED = "finished"
    CUT_OFF = "cut_off"
    REFUSAL = "refusal"
    MALFORMED = "malformed"
    OUT_OF_TURNS = "out_of_turns"
    OUT_OF_CONTEXT = "out_of_context"
    REJECTED = "rejected"
    OUT_OF_TIME = "out_of_time"
    CRASHED = "crashed"
    WRECKED = "wrecked"

    @staticmethod
    def of(finish: str | None) -> "Ending":
        """Of a trial that stops at a reply which finished so."""
        return _UNFINISHED.get(finish, Ending.FINISHED)

    @property
    def words(self) -> str:
        return self.value.replace("_", " ")


_UNFINISHED: dict[str | None, Ending] = {
    Finish.LENGTH: Ending.CUT_OFF,
    Finish.REFUSAL: Ending.REFUSAL,
    Finish.BAD_OUTPUT: Ending.MALFORMED,
}


@dataclass(frozen=True)
class ToolUse:
    """A call of a tool, and what came of it."""

    tool: str | None
    """None for a call that no tool could take."""
    arguments: str
    result: JsonValue = None
    """None if it was not run, or if the model was never told it."""
    error: str | None = None
    """Why it was not run."""


@dataclass(frozen=True)
class Observation:
    name: str
    value: JsonValue


@dataclass(frozen=True)
class Finding(Generic[Value]):
    """Something that an observer can find: the name that it is recorded under, and its type."""

    name: str
    type: Any

    def of(self, value: Value) -> Observation:
        return Observation(self.name, self.adapter.dump_python(value, mode="json"))

    @cached_property
    def adapter(self) -> TypeAdapter[Value]:
        return TypeAdapter(self.type)


SANDBOX_FAULT: Finding[str] = Finding("sandbox_fault", str)
"""The sandbox failed while finished work was being observed."""

METADATA: Finding[dict[str, JsonValue]] = Finding("metadata", dict[str, JsonValue])
"""What an application returned beside its answer, such as the passages that it retrieved."""


@dataclass(frozen=True)
class UsedCall:
    """A call that an application or an outside agent made to a model that it `uses`."""

    model: str
    asked: str | None
    """What followed the model's last turn in the request. None where it asked for embeddings."""
    said: str
    finish: str
    input_tokens: int | None
    output_tokens: int | None
    is_reused: bool

    @classmethod
    def of(cls, model: str, asked: str | None, reply: Message, is_reused: bool) -> "UsedCall":
        calls = (f"{each.name}({each.arguments})" for each in reply.tool_calls)
        said, usage = "\n".join(filter(None, [reply.text, *calls])), reply.usage
        tokens = usage.input_tokens, usage.output_tokens
        return cls(model, asked, said, str(reply.finish), *tokens, is_reused)


USED_CALLS: Finding[list[UsedCall]] = Finding("used_calls", list[UsedCall])

CALLS_BETWEEN: Finding[list[tuple[int, UsedCall]]] = Finding(
    "calls_between", list[tuple[int, UsedCall]]
)
"""A solver's calls to the models that it uses, each after so many turns of the one under test."""

STATE: Finding[dict[str, JsonValue]] = Finding("state", dict[str, JsonValue])
"""What a suite's own solver noted for the scorer."""

Event = Message | ToolUse | Observation


class Turn(NamedTuple):
    asked: Message | None
    """What a user said since the last turn."""
    reply: Message
    tools: list[ToolUse]


@dataclass(frozen=True, slots=True)
class Transcript:
    events: Sequence[Event] = field(default_factory=tuple)
    """All that came after the opening messages, which the plan holds."""
    ending: Ending = Ending.FINISHED

    @property
    def turns(self) -> list[Turn]:
        turns, asked = list[Turn](), None
        for event in self.events:
            if isinstance(event, ToolUse):
                turns[-1].tools.append(event)
            elif isinstance(event, Message) and event.role == "assistant":
                turns.append(Turn(asked, event, []))
                asked = None
            elif isinstance(event, Message):
                asked = event
        return turns

    @property
    def answer(self) -> str | None:
        """The closing message. A trial that did not finish has none."""
        turns = self.turns if self.ending is Ending.FINISHED else []
        return turns[-1].reply.text if turns else None

    @property
    def conversation(self) -> list[Message]:
        """The earlier replies and what a user said to them. Empty if no user spoke again."""
        messages = [event for event in self.events if isinstance(event, Message)]
        return messages[:-1] if any(each.role == "user" for each in messages) else []

    @property
    def is_cut_off_early(self) -> bool:
        """Its first reply met the output cap with nothing to show but reasoning."""
        replies = (turn.reply for turn in self.turns)
        return self.ending is Ending.CUT_OFF and not any(
            (reply.text or "").strip() or reply.tool_calls for reply in replies
        )

    @property
    def tool_uses(self) -> list[ToolUse]:
        return [event for event in self.events if isinstance(event, ToolUse)]

    @property
    def observations(self) -> list[Observation]:
        return [event for event in self.events if isinstance(event, Observation)]

    def observed(self, finding: Finding[Value]) -> Value | None:
        values = (each.value for each in self.observations if each.name == finding.name)
        return next(map(finding.adapter.validate_python, values), None)
