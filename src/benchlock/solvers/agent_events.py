"""An outside agent's turns, commands and use of skills, read from what crossed its gateway."""

import json
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace

from benchlock.core.launch import AgentRun, Crossing
from benchlock.core.message import Message, ToolCall
from benchlock.core.transcript import CommandResult, Event, ToolRun, ToolUse
from benchlock.providers.decoding import mapping, parse
from benchlock.store.agents import Shell

_FRONT_MATTER = re.compile(r"\A---\n.*?\n---\n", re.DOTALL)
# Words alone, which no agent's way of quoting a file changes.
_PASSAGE = re.compile(r"\w[\w ,.-]*\w")


def events_of(crossings: Sequence[Crossing], shell: Shell) -> list[Event]:
    """Where other calls offer tools, one that offers none asks for a title or a summary."""
    turns = [each for each in crossings if each.offers_tools] or crossings
    events: list[Event] = []
    for number, crossing in enumerate(turns, start=1):
        if reply := crossing.reply:
            done = [*_calls(reply, turns[number:], shell), *_blocks(reply, turns[number:], shell)]
            shown = [each for each in done if not _is_closing(each, shell)]
            said = tuple(part for part in reply.parts if not isinstance(part, ToolCall))
            events += [replace(reply, parts=said), *shown]
    return events


def skills_read(run: AgentRun, instruction: str) -> dict[str, bool]:
    """A skill was read if the longest passage that only its body has was sent to the model."""
    sent = "\n".join(
        text for each in run.crossings for text in (each.said, *(r.text for r in each.results))
    )
    read = {}
    for name, text in sorted(run.skills.items()):
        body = _FRONT_MATTER.sub("", text)
        others = (other for key, other in run.skills.items() if key != name)
        elsewhere = "\n".join([instruction, text.removesuffix(body), *others])
        passages = _PASSAGE.findall(body)
        own = [each for each in passages if each not in elsewhere] or passages
        mark = max(own, key=len, default="")
        read[name] = bool(mark) and (mark in sent or json.dumps(mark)[1:-1] in sent)
    return read


def _calls(reply: Message, later: Sequence[Crossing], shell: Shell) -> Iterator[ToolRun | ToolUse]:
    """Servers reuse ids, or give none, so each call takes the first result that is left for it."""
    results = [result for each in later for result in each.results]
    for call in reply.tool_calls:
        found = next((each for each in results if _answers(each.call, call)), None)
        if found:
            results.remove(found)
        if (command := _command(call, shell)) is None:
            yield ToolUse(call.name, call.arguments, found.text if found else None)
        else:
            yield ToolRun(command, _result(found.text, shell) if found else CommandResult())


def _answers(key: str, call: ToolCall) -> bool:
    """An agent makes up an id for a call that came with none."""
    return call.id is None or key in (call.id, call.name)


def _blocks(reply: Message, later: Sequence[Crossing], shell: Shell) -> Iterator[ToolRun]:
    if shell.block and (found := re.search(shell.block, reply.text or "", re.DOTALL)):
        command = (found[1 if found.re.groups else 0] or "").strip()
        yield ToolRun(command, _result(later[0].said, shell) if later else CommandResult())


def _command(call: ToolCall, shell: Shell) -> str | None:
    if not re.fullmatch(shell.tool, call.name):
        return None
    arguments = mapping(parse(call.arguments.encode()))
    command = arguments.get("command", arguments.get("cmd"))
    if type(command) is list:
        words = list(map(str, command))
        return words[2] if len(words) == 3 and words[1] in ("-c", "-lc") else shlex.join(words)
    return command if type(command) is str else None


def _result(text: str, shell: Shell) -> CommandResult:
    if not (found := re.search(shell.result or "", text, re.DOTALL)):
        return CommandResult(text)
    groups = {name: value for name, value in found.groupdict().items() if value is not None}
    code = groups.pop("exit_code", "")
    if shell.quoted:
        groups = {name: str(parse(value.encode()) or "") for name, value in groups.items()}
    stdout = groups.get("stdout", groups.get("output", "" if groups else text))
    exit_code = int(code) if re.fullmatch(r"-?[0-9]{1,9}", code) else None
    return CommandResult(stdout, groups.get("stderr", ""), exit_code)


def _is_closing(done: ToolRun | ToolUse, shell: Shell) -> bool:
    command = done.command.strip() if isinstance(done, ToolRun) else None
    return bool(shell.closing and command and re.fullmatch(shell.closing, command))
