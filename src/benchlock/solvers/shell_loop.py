"""An agent's trial: model turns and shell commands in turn, kept as a trace."""

import json
import re
import time
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from benchlock.core.message import Finish, Message, ToolCall, ToolResult
from benchlock.providers import Failure, Fault
from benchlock.runner.calls import Caller, Try
from benchlock.runner.encoding import SHELL
from benchlock.sandbox import WreckedSandboxError
from benchlock.suites.suite import Trace, Workspace

Redact = Callable[[str], str]
Json = dict[str, Any]

_BLOCKS = re.compile(r"```([\w-]*)[ \t]*\r?\n(.*?)```", re.DOTALL)
_SHELL_LANGUAGES = ("bash", "sh", "shell")
# Each could run to its time limit, so one reply may not ask for any number.
_COMMANDS_PER_TURN = 16
_WRECKED = "the commands have left the sandbox unusable"
_ENDINGS = {Finish.LENGTH: "cut_off", Finish.REFUSAL: "refusal", Finish.BAD_OUTPUT: "malformed"}


def converse(caller: Caller, trial: Try, workspace: Workspace, redact: Redact) -> Trace | Failure:
    """The trace of a trial that the model had its chance at, or the failure that lost it."""
    encoder = caller.encoder
    later: list[Message] = []
    turns: list[Json] = []
    for number in range(1, encoder.max_turns(trial.scenario) + 1):
        began = time.monotonic()
        outcome = caller.ask(trial, encoder.body(trial.scenario, later), number)
        if isinstance(outcome, Failure):
            # A task that fitted at first was outgrown by the agent's own doing.
            outgrown = outcome.fault is Fault.CONTEXT and turns
            return _trace(turns, "out_of_context", workspace, redact) if outgrown else outcome
        reply = outcome.message
        turn = _turn(reply, time.monotonic() - began)
        turns.append(turn)
        # Half a command can do harm, so nothing in an unfinished reply is run.
        if reply.finish in _ENDINGS:
            return _trace(turns, _ENDINGS[reply.finish], workspace, redact)
        if encoder.uses_tools:
            turn["commands"] = [
                _obey(call, index, workspace, redact) for index, call in enumerate(reply.tool_calls)
            ]
            results = zip(reply.tool_calls, turn["commands"], strict=True)
            feedback = Message.tool(
                *(ToolResult(call, _told(done), "error" in done) for call, done in results)
            )
        else:
            turn["commands"] = [_run(command, workspace, redact) for command in _fenced(reply.text)]
            feedback = Message.user("\n\n".join(map(_told, turn["commands"])))
        if not turn["commands"]:
            return _trace(turns, "finished", workspace, redact)
        if any(done.get("error") == _WRECKED for done in turn["commands"]):
            return _trace(turns, "wrecked", workspace, redact)
        later += [reply, feedback]
    return _trace(turns, "out_of_turns", workspace, redact)


def play(baseline: str, workspace: Workspace, redact: Redact) -> Trace:
    """A baseline's trace: its commands in one turn, and no closing message."""
    commands = [_run(command, workspace, redact) for command in workspace.script(baseline)]
    return _trace(
        [{"text": None, "commands": commands}] if commands else [], "finished", workspace, redact
    )


def _turn(reply: Message, seconds: float) -> Json:
    return {
        "text": reply.text,
        "reasoning": reply.reasoning,
        "input_tokens": reply.usage.input_tokens,
        "output_tokens": reply.usage.output_tokens,
        "duration_ms": round(seconds * 1000),
        "commands": [],
    }


def _trace(turns: list[Json], ending: str, workspace: Workspace, redact: Redact) -> Trace:
    message = turns[-1]["text"] if turns and ending == "finished" else None
    try:
        observed = workspace.inspect()
    except WreckedSandboxError:
        ending, observed = "wrecked", {}
    return {
        "turns": _map_text(turns, _encodable),
        "ending": ending,
        "message": _map_text(message, _encodable),
        "observed": _map_text(observed, redact),
    }


def _fenced(text: str | None) -> list[str]:
    """The first shell block. Later ones were written without having seen its output."""
    blocks = (
        code.strip()
        for language, code in _BLOCKS.findall(text or "")
        if language.lower() in _SHELL_LANGUAGES
    )
    return [code for code in blocks if code][:1]


def _obey(call: ToolCall, index: int, workspace: Workspace, redact: Redact) -> Json:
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
        return _run(command, workspace, redact)
    return {"command": None, "arguments": call.arguments, "error": error}


def _run(command: str, workspace: Workspace, redact: Redact) -> Json:
    try:
        return {"command": command, **_map_text(asdict(workspace.run(_encodable(command))), redact)}
    except WreckedSandboxError:
        return {"command": command, "error": _WRECKED}


def _told(done: Json) -> str:
    """What the model is told of a command."""
    if "error" in done:
        return f"error: {done['error']}"
    lines = ["the command timed out" if done["timed_out"] else f"exit code: {done['exit_code']}"]
    lines += [f"{stream}:\n{done[stream]}" for stream in ("stdout", "stderr") if done[stream]]
    return "\n".join(lines + ["(the output was cut short)"] * done["truncated"])


def _encodable(text: str) -> str:
    """One lone surrogate would make a trace unreadable to SQL. The raw reply keeps it."""
    return text.encode(errors="replace").decode()


def _map_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _map_text(inner, change) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_map_text(inner, change) for inner in value]
    return change(value) if isinstance(value, str) else value
