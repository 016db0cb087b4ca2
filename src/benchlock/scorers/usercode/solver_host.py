"""The confined side of a suite's own solver: the context that its function is given.

Calls and commands are passed to the trial's own process, which holds the keys and the limits.
"""

import inspect
import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import chdir
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, cast

from pydantic import TypeAdapter

from benchlock.checks.schemas import schema_violation
from benchlock.core.message import Message, Text, Tool, ToolCall, ToolError, ToolResult
from benchlock.core.protocols import CommandResult
from benchlock.core.scenario import Scenario
from benchlock.core.verdict import FormatError
from benchlock.scorers.usercode.isolation import ask_parent
from benchlock.scorers.usercode.modules import SuiteCode, describe
from benchlock.store.plan import SolverCode

Tools = Sequence[Tool | Mapping[str, Any] | Callable[..., Any]]

_HINTS: Mapping[type, str] = {
    FileNotFoundError: "; it sees only its Python and the files in `solver.files`",
    KeyError: "; scenario.inputs holds only the columns in the suite's `inputs`",
}


class Solved(NamedTuple):
    conversation: Sequence[Message] = ()
    fault: str | None = None
    """What went wrong, where the solver is to blame and not the model."""
    is_malformed: bool = False
    """Whether the solver could not go on from what the model under test had written."""


class SolverContext:
    def __init__(self, opening: Sequence[Message], uses: Sequence[str]) -> None:
        self.opening = list(opening)
        """The case's examples, history, prompt and images, as a plain question sends them."""
        self._uses = uses
        self._used_replies: list[Message] = []
        self._has_broken_reply = False

    def ask(
        self, messages: Sequence[Message], tools: Tools = (), *, model: str | None = None
    ) -> Message:
        """One reply of the model under test, or of one that the solver uses."""
        if model is not None and model not in self._uses:
            raise ValueError(f"it asks {model!r}, which `solver.uses` does not list")
        offered = _by_name(tools)
        described = [replace(each, run=None) for each in offered.values()]
        reply: Message = ask_parent("ask", _plain(messages), described, model)
        if model:
            self._used_replies.append(reply)
        else:
            is_empty = not (reply.text or reply.tool_calls)
            self._has_broken_reply = is_empty or any(_fault(x, offered) for x in reply.tool_calls)
        return reply

    def call_tools(self, reply: Message, tools: Tools) -> Message:
        """Runs the reply's calls, and gives their results. The model is told of a bad one."""
        self._has_broken_reply, offered, results = False, _by_name(tools), []
        for call in reply.tool_calls:
            results.append(result := _result(call, offered))
            ask_parent("note_results", [Message.tool(result)])
        return Message.tool(*results)

    def act(
        self, messages: Sequence[Message], tools: Tools, *, model: str | None = None
    ) -> list[Message]:
        """Asks and runs tools in turn, until a reply calls none. Gives the new messages."""
        added = [self.ask(messages, tools, model=model)]
        while added[-1].tool_calls:
            added.append(self.call_tools(added[-1], tools))
            added.append(self.ask([*messages, *added], tools, model=model))
        return added

    def run(self, command: str) -> CommandResult:
        """In the trial's sandbox, whose files last from one command to the next."""
        if not isinstance(command, str):
            raise TypeError(f"a command is text, not {command!r:.60}")
        done: CommandResult = ask_parent("run", str(command))
        return done

    def note(self, **state: Any) -> None:
        """Keeps JSON values for the scorer. A name's last value stands."""
        ask_parent("note", json.loads(json.dumps(state, allow_nan=False)))

    def _solved(self, solve: Callable[..., Any], scenario: Scenario) -> Solved:
        try:
            if inspect.iscoroutine(returned := solve(scenario, self)):
                import asyncio

                returned = asyncio.run(returned)
            checked = zip(_plain(returned), returned, strict=True)
        except Exception as raised:
            error = _innermost(raised)
            if self._has_broken_reply or isinstance(error, FormatError):
                return Solved(is_malformed=True)
            return Solved(fault=f"raised {describe(error)}{_HINTS.get(type(error), '')}")
        others = set(map(id, self._used_replies))
        own = [plain for plain, message in checked if id(message) not in others]
        if not any(each.role == "assistant" for each in own):
            return Solved(fault="returned a conversation with no reply of the model under test")
        return Solved(own)


@dataclass(frozen=True)
class SolverHost:
    code: SolverCode

    def solve(self, case: tuple[Scenario, Sequence[Message]]) -> Solved:
        """Each trial imports the frozen files anew, so that no state passes to the next."""
        (scenario, opening), source = case, self.code.source
        with TemporaryDirectory() as folder, chdir(folder):
            for name, text in source.items():
                Path(name).parent.mkdir(parents=True, exist_ok=True)
                Path(name).write_text(text, encoding="utf-8")
            modules = {name: source[name] for name in source if name.endswith(".py")}
            solve = SuiteCode(modules, self.code.checks, Path(folder)).function(self.code.function)
            return SolverContext(opening, self.code.uses)._solved(solve, scenario)


def _innermost(error: BaseException) -> BaseException:
    """Task groups wrap whatever is raised inside them."""
    return _innermost(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def _plain(messages: Any) -> list[Message]:
    """With only what a request is made from. An empty reply, passed on as text, is ''."""
    is_list = isinstance(messages, list | tuple) and len(messages) > 0
    if not (is_list and all(isinstance(each, Message) for each in messages)):
        raise TypeError(f"a conversation is a list of one Message or more, not {messages!r:.60}")

    def plain(part: Any) -> Any:
        if isinstance(part, Text):
            return Text(str(part.text or ""))
        return replace(part, content=_text(part.content)) if isinstance(part, ToolResult) else part

    return [Message(x.role, tuple(map(plain, x.parts)), native=x.native) for x in messages]


def _by_name(tools: Tools) -> dict[str, Tool]:
    return {tool.name: tool for tool in map(_tool, tools)}


def _tool(given: Tool | Mapping[str, Any] | Callable[..., Any]) -> Tool:
    if isinstance(given, Tool):
        return given
    if isinstance(given, Mapping):
        return Tool(**given)
    named = given.func if isinstance(given, partial) else given
    parameters = TypeAdapter(cast(Any, given)).json_schema()
    return Tool(named.__name__, inspect.getdoc(named) or "", parameters, given)


def _fault(call: ToolCall, tools: Mapping[str, Tool]) -> str | None:
    if call.name not in tools:
        return f"there is no tool {call.name!r}; there are: {', '.join(tools) or 'none'}"
    try:
        arguments = json.loads(call.arguments or "{}")
    except (ValueError, RecursionError):
        arguments = None
    if not isinstance(arguments, dict):
        return "the arguments must be a JSON object"
    return schema_violation(arguments, tools[call.name].parameters)


def _result(call: ToolCall, tools: Mapping[str, Tool]) -> ToolResult:
    if fault := _fault(call, tools):
        return ToolResult(call, f"error: {fault}", is_error=True)
    if (run := tools[call.name].run) is None:
        raise TypeError(f"the tool {call.name} has no function to run")
    arguments = json.loads(call.arguments or "{}")
    try:
        # A schema may allow more names than the function takes.
        inspect.signature(run).bind(**arguments)
    except TypeError as error:
        return ToolResult(call, f"error: {error}", is_error=True)
    try:
        return ToolResult(call, _text(run(**arguments)))
    except ToolError as error:
        return ToolResult(call, f"error: {error}", is_error=True)


def _text(result: Any) -> str:
    return str(result) if isinstance(result, str) else TypeAdapter(Any).dump_json(result).decode()
