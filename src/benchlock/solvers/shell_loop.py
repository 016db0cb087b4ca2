"""Benchlock's own agent: model turns and shell commands in turn."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from benchlock.core.message import Message, Tool, ToolCall, ToolResult
from benchlock.core.protocols import RUN_COMMAND, CallError, Context
from benchlock.core.scenario import Scenario
from benchlock.core.transcript import Ending, Event, ToolUse, Transcript
from benchlock.core.versions import SHELL_LOOP
from benchlock.sandbox import WreckedSandboxError
from benchlock.sandbox.commands import Command, command_result
from benchlock.solvers.base import OWN_DOING, ModelSolver

_SHELL_LANGUAGES = ("bash", "sh", "shell")
_BLOCK = re.compile(r"```([\w-]*)[ \t]*\r?\n(.*?)```", re.DOTALL)
_OPENING = re.compile(r"(`{3,})([\w-]*)[ \t]*\r?\n")
# A fence, or a part of a command in which a fence is only text.
_SHELL_PART = re.compile(
    r"""
      (?P<fence>`{3,})
    | \\.
    | (?<!\S)\#[^\n`]*
    | '[^']*+'
    | "(?>\\.|[^"\\])*+"
    | (?<!<)<<-?[ \t]*[\\'"]?(?P<end>[A-Za-z_][\w-]*+).*?^\t*(?P=end)(?=\r?$|```)
    """,
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)

Blocks = Iterator[tuple[str, str]]
"""Each with its language."""
# Plans freeze these words by the loop's version, so other words need a new version.
SHELL = Tool(
    "run_command",
    "Run a bash command, and get its stdout, stderr and exit code.",
    {
        "type": "object",
        "properties": {"command": {"type": "string"}},
        "required": ["command"],
        "additionalProperties": False,
    },
)
_HOW_TO_ACT = {
    "native": (
        "Use the run_command tool to run shell commands. "
        "When you have finished, reply to the user without calling it."
    ),
    "text": (
        "To run a shell command, reply with it in one ```bash code block, then wait for its "
        "output. When you have finished, reply to the user with no code block."
    ),
}
# Each could run to its time limit, so one reply may not ask for any number.
_COMMANDS_PER_TURN = 16
_WRECKED = "the commands have left the sandbox unusable"


def _plain_blocks(text: str) -> Blocks:
    return iter(_BLOCK.findall(text))


def _whole_blocks(text: str) -> Blocks:
    """A fence in a here-document or in quotes does not end a shell block."""
    at = 0
    while opening := _OPENING.search(text, at):
        (fence, language), start = opening.groups(), opening.end()
        parts = _SHELL_PART.finditer(text, start) if language.lower() in _SHELL_LANGUAGES else ()
        ends = (part.start() for part in parts if (part["fence"] or "").startswith(fence))
        if (end := next(ends, text.find(fence, start))) < 0:
            return
        yield language, text[start:end]
        at = end + len(fence)


_READERS: Mapping[int, Callable[[str], Blocks]] = {1: _plain_blocks, 2: _whole_blocks}


def first_command(text: str, version: int) -> str | None:
    """Later blocks were written without having seen its output."""
    blocks = _READERS[version](text)
    commands = (code.strip() for language, code in blocks if language.lower() in _SHELL_LANGUAGES)
    return next(filter(None, commands), None)


class ShellLoop(ModelSolver):
    def takes_run(self) -> bool:
        return self.plan.kind != "questions"

    def max_calls(self, scenario: Scenario) -> int:
        assert scenario.task
        return self.plan.request.max_turns or scenario.task.max_turns

    @property
    def tools(self) -> tuple[Tool, ...]:
        return (SHELL,) if self.model.tools == "native" else ()

    def instructions(self, scenario: Scenario) -> list[str | None]:
        assert scenario.task
        help_text = scenario.task.help.get(self.condition.help_mode or "none")
        return [_HOW_TO_ACT[self.model.tools], help_text]

    def solve(self, scenario: Scenario, context: Context) -> Transcript:
        messages, events = self.opening(scenario), list[Event]()
        for _ in range(self.max_calls(scenario)):
            try:
                reply = context.ask(messages, self.tools)
            except CallError as error:
                if error.fault in OWN_DOING and events:
                    return Transcript(events, OWN_DOING[error.fault])
                raise
            events.append(reply)
            # Half a command can do harm, so nothing in an unfinished reply is run.
            if (ending := Ending.of(reply.finish)) is not Ending.FINISHED:
                return Transcript(events, ending)
            done, feedback = self._act(reply, context)
            events += done
            if not done:
                return Transcript(events)
            if any(each.error == _WRECKED for each in done):
                return Transcript(events, Ending.WRECKED)
            messages += [reply, feedback]
        return Transcript(events, Ending.OUT_OF_TURNS)

    def _act(self, reply: Message, context: Context) -> tuple[list[ToolUse], Message]:
        """What the reply's commands did, and how the model is told of it."""
        if not self.tools:
            command = first_command(reply.text or "", self.plan.request_versions[SHELL_LOOP])
            done = [run_command(command, context)] if command else []
            return done, Message.user("\n\n".join(map(_told, done)))
        done = [_obey(call, index, context) for index, call in enumerate(reply.tool_calls)]
        results = (
            ToolResult(call, _told(each), each.error is not None)
            for call, each in zip(reply.tool_calls, done, strict=True)
        )
        return done, Message.tool(*results)


def run_command(command: str, context: Context) -> ToolUse:
    try:
        return Command(command, context.run(command)).event()
    except WreckedSandboxError:
        return ToolUse(RUN_COMMAND, command, error=_WRECKED)


def _obey(call: ToolCall, index: int, context: Context) -> ToolUse:
    try:
        command = json.loads(call.arguments)["command"]
    except (ValueError, TypeError, KeyError, RecursionError):
        command = None
    if call.name != SHELL.name:
        error = f"there is no tool {call.name!r}; the only one is {SHELL.name}"
    elif not isinstance(command, str):
        error = 'the arguments must be a JSON object with the string "command"'
    elif index >= _COMMANDS_PER_TURN:
        error = f"at most {_COMMANDS_PER_TURN} commands are run in one turn"
    else:
        return run_command(command, context)
    return ToolUse(None, call.arguments, error=error)


def _told(done: ToolUse) -> str:
    """What the model is told of a command."""
    if (result := command_result(done)) is None:
        return f"error: {done.error}"
    lines = ["the command timed out" if result.timed_out else f"exit code: {result.exit_code}"]
    streams = {"stdout": result.stdout, "stderr": result.stderr}
    lines += [f"{name}:\n{text}" for name, text in streams.items() if text]
    return "\n".join(lines + ["(the output was cut short)"] * result.truncated)


@dataclass(frozen=True)
class Script:
    commands: Sequence[str]

    def solve(self, scenario: Scenario, context: Context) -> Transcript:
        runs = [run_command(command, context) for command in self.commands]
        return Transcript([Message.assistant(None), *runs] if runs else [])
