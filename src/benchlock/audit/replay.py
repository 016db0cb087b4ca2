"""Running the shell loop again on a trial's recorded replies and outputs. Nothing is executed."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any, cast

from benchlock.core.scenario import Scenario
from benchlock.providers import Completion, Failure, Provider
from benchlock.runner.calls import Caller, Try
from benchlock.runner.encoding import Encoder
from benchlock.sandbox import CommandResult, WreckedSandboxError
from benchlock.solvers.shell_loop import converse
from benchlock.store.hashing import digest


@dataclass
class Recording:
    """One go at an agent's trial. Each request repeats the last, so only its hash is held."""

    scenario: Scenario
    requests: dict[int, set[str]] = field(default_factory=dict)
    """By turn."""
    replies: dict[int, tuple[int, int, bytes]] = field(default_factory=dict)
    """By turn: the number, HTTP status and body of the last attempt."""

    def add(
        self, turn: int, attempt: int, request: bytes, status: int, reply: bytes | None
    ) -> None:
        self.requests.setdefault(turn, set()).add(request_hash(request))
        if reply is not None:
            this = attempt, status, reply
            self.replies[turn] = max(self.replies.get(turn, this), this)


class _DivergedError(Exception):
    """The loop asked for something that the recorded trial did not."""


def request_hash(body: bytes) -> str:
    """Of its value, as another version of the JSON library may spell a number otherwise."""
    try:
        return digest(json.loads(body))
    except ValueError:
        return digest(body.hex())


def replays(recording: Recording, trace: bytes, encoder: Encoder, provider: Provider) -> bool:
    """Whether today's loop sends exactly the recorded requests."""
    caller = _RecordedCaller(recording, encoder, provider)
    try:
        converse(cast(Caller, caller), Try(recording.scenario, 0), _RecordedBench(trace), str)
    except _DivergedError:
        return False
    return caller.turns == len(recording.requests)


@dataclass
class _RecordedCaller:
    recording: Recording
    encoder: Encoder
    provider: Provider
    turns: int = 0

    def ask(self, trial: Try, body: bytes, turn: int) -> Completion | Failure:
        sent, reply = self.recording.requests.get(turn), self.recording.replies.get(turn)
        if sent != {request_hash(body)} or reply is None:
            raise _DivergedError
        self.turns += 1
        return self.provider.decode(*reply[1:])


class _RecordedBench:
    def __init__(self, trace: bytes) -> None:
        commands = (each for turn in json.loads(trace)["turns"] for each in turn["commands"])
        self._ran = (each for each in commands if each["command"] is not None)

    def run(self, command: str) -> CommandResult:
        if (done := next(self._ran, None)) is None:
            raise _DivergedError
        if "error" in done:
            raise WreckedSandboxError(done["error"])
        names = (each.name for each in fields(CommandResult))
        return CommandResult(**{name: done[name] for name in names if name in done})

    def script(self, baseline: str) -> Sequence[str]:
        return ()

    def inspect(self) -> dict[str, Any]:
        return {}
