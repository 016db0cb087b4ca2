"""Starting an outside agent in a trial's sandbox, and what is known of its run afterwards."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from benchlock.core.message import Message
from benchlock.core.transcript import Ending, UsedCall

if TYPE_CHECKING:
    from benchlock.core.protocols import CallError


class File(NamedTuple):
    data: bytes
    executable: bool = False


@dataclass(frozen=True, kw_only=True)
class Launch:
    command: str
    instruction: str
    path: Sequence[str]
    env: Mapping[str, str]
    files: Mapping[str, str]
    """By their place in the sandbox. The gateway's variables are filled in, as in `env`."""
    skills_dir: str | None
    skills: Mapping[str, File]
    """By their path from `skills_dir`."""
    timeout_s: float
    """Unless the task has its own."""
    max_calls: int
    max_request_bytes: int
    uses: Sequence[str] = ()


class Result(NamedTuple):
    """What an agent told the model of a tool call. Only Gemini names the tool and not the call."""

    call: str
    text: str
    is_error: bool | None = None
    """Only Anthropic's API has a place for this."""


class RelayedCall(NamedTuple):
    """One request through the gateway."""

    offers_tools: bool
    results: Sequence[Result]
    """Those that follow the model's last turn in it."""
    said: str
    """A user's text that follows the model's last turn in it."""
    reply: Message | None
    """None if the agent got none."""


@dataclass(frozen=True, kw_only=True)
class AgentRun:
    relayed: Sequence[RelayedCall]
    stopped: Ending | None
    """Why the agent was stopped, if it did not exit by itself."""
    setback: "CallError | None"
    """Why the latest call that it waited for got no reply."""
    exit_code: int | None
    output: str
    """The end of what it printed."""
    refused: Sequence[str]
    """Why the gateway turned requests down."""
    headers: Sequence[str]
    """Those of its own that the gateway passed on."""
    skills: Mapping[str, str]
    """The SKILL.md of each skill that it was given."""
    used_calls: Sequence[UsedCall] = ()
