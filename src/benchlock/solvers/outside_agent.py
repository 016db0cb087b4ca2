"""An installed agent, such as Codex CLI, which calls the model itself through a gateway."""

import json
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace

from benchlock.core.agents import Agent, Shell
from benchlock.core.launch import AgentRun, File, Launch, RelayedCall, Result
from benchlock.core.message import Message, ToolCall
from benchlock.core.protocols import CommandResult, Context
from benchlock.core.scenario import Scenario
from benchlock.core.transcript import USED_CALLS, Ending, Event, ToolUse, Transcript
from benchlock.models.decoding import mapping, parse
from benchlock.sandbox.commands import Command, command_result
from benchlock.sandbox.installs import installation
from benchlock.scorers.observers.agent import AGENT, SKILLS_READ, AgentReport
from benchlock.solvers.base import OWN_DOING, ModelSolver

_FRONT_MATTER = re.compile(r"\A---\n.*?\n---\n", re.DOTALL)
# Words alone, which no agent's way of quoting a file changes.
_PASSAGE = re.compile(r"\w[\w ,.-]*\w")


def events_of(relayed: Sequence[RelayedCall], shell: Shell) -> list[Event]:
    """Where other calls offer tools, one that offers none asks for a title or a summary."""
    turns = [each for each in relayed if each.offers_tools] or relayed
    events: list[Event] = []
    for number, sent in enumerate(turns, start=1):
        if reply := sent.reply:
            done = [*_calls(reply, turns[number:], shell), *_blocks(reply, turns[number:], shell)]
            shown = [each for each in done if not _is_closing(each, shell)]
            said = tuple(part for part in reply.parts if not isinstance(part, ToolCall))
            events += [replace(reply, parts=said), *shown]
    return events


def skills_read(run: AgentRun, instruction: str) -> dict[str, bool]:
    """A skill was read if the longest passage that only its body has was sent to the model."""
    sent = "\n".join(
        text for each in run.relayed for text in (each.said, *(r.text for r in each.results))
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


def _calls(reply: Message, later: Sequence[RelayedCall], shell: Shell) -> Iterator[ToolUse]:
    """Servers reuse ids, or give none, so each call takes the first result that is left for it."""
    results = [result for each in later for result in each.results]
    for call in reply.tool_calls:
        found = next((each for each in results if _answers(each.call, call)), None)
        if found:
            results.remove(found)
        if (command := _command(call, shell)) is None:
            yield ToolUse(call.name, call.arguments, found.text if found else None)
        else:
            result = _result(command, found, shell) if found else CommandResult()
            yield Command(command, result).event()


def _answers(key: str, call: ToolCall) -> bool:
    """An agent makes up an id for a call that came with none."""
    return call.id is None or key in (call.id, call.name)


def _blocks(reply: Message, later: Sequence[RelayedCall], shell: Shell) -> Iterator[ToolUse]:
    if shell.block and (found := re.search(shell.block, reply.text or "", re.DOTALL)):
        command = (found[1 if found.re.groups else 0] or "").strip()
        result = _result(command, Result("", later[0].said), shell) if later else CommandResult()
        yield Command(command, result).event()


def _command(call: ToolCall, shell: Shell) -> str | None:
    if not re.fullmatch(shell.tool, call.name):
        return None
    arguments = mapping(parse(call.arguments.encode()))
    command = arguments.get("command", arguments.get("cmd"))
    if type(command) is list:
        words = list(map(str, command))
        return words[2] if len(words) == 3 and words[1] in ("-c", "-lc") else shlex.join(words)
    return command if type(command) is str else None


def _result(command: str, told: Result, shell: Shell) -> CommandResult:
    text = told.text
    if not (found := re.search(shell.result or "", text, re.DOTALL)):
        return CommandResult(text)
    groups = {name: value for name, value in found.groupdict().items() if value is not None}
    code, signal = groups.pop("exit_code", ""), groups.pop("signal", "")
    if shell.omits_zero and code and told.is_error is False:
        code, groups = "", {}  # The command printed that itself.
    if shell.omits_zero and not (code or signal or told.is_error or shell.is_lenient_with(command)):
        code = "0"
    if shell.quoted:
        groups = {name: str(parse(value.encode()) or "") for name, value in groups.items()}
    stdout = groups.get("stdout", groups.get("output", "" if groups else text))
    exit_code = int(code) if re.fullmatch(r"-?[0-9]{1,9}", code) else None
    return CommandResult(stdout, groups.get("stderr", ""), exit_code)


def _unseen(events: Sequence[Event], shell: Shell) -> list[str]:
    """A check on the exit code reads the last command's, which a lenient agent may have hidden."""
    uses = (event for event in reversed(events) if isinstance(event, ToolUse))
    for use in uses:
        if result := command_result(use):
            is_hidden = result.exit_code is None and shell.is_lenient_with(use.arguments)
            return sorted({*shell.unseen, "exit_code"}) if is_hidden else shell.unseen
    return shell.unseen


def _is_closing(done: ToolUse, shell: Shell) -> bool:
    command = done.arguments.strip() if command_result(done) else None
    return bool(shell.closing and command and re.fullmatch(shell.closing, command))


class OutsideAgent(ModelSolver):
    @property
    def agent(self) -> Agent:
        assert self.condition.agent
        return self.condition.agent

    def takes_run(self) -> bool:
        return self.condition.agent is not None

    def max_calls(self, scenario: Scenario) -> int:
        assert scenario.task
        return self.plan.request.max_turns or scenario.task.max_turns

    @property
    def max_request_bytes(self) -> int:
        return self.agent.max_request_bytes

    def mounts(self) -> Sequence[str]:
        return installation(self.agent).mounts

    def instructions(self, scenario: Scenario) -> list[str | None]:
        assert scenario.task
        return [scenario.task.help.get(self.condition.help_mode or "none")]

    def instruction(self, scenario: Scenario) -> str:
        """An agent has a system prompt of its own, so ours goes before the task."""
        return "\n\n".join(filter(None, [self.system(scenario), scenario.prompt]))

    def solve(self, scenario: Scenario, context: Context) -> Transcript:
        agent, shell = self.agent, self.agent.shell or Shell()
        run = context.launch(launch := self._launch(scenario))
        events = events_of(run.relayed, shell)
        ending = _ending(run, events)
        report = AgentReport(
            name=agent.name,
            version=agent.version,
            exit_code=run.exit_code,
            output=run.output,
            refused=list(run.refused),
            unseen=_unseen(events, shell),
            headers=list(run.headers),
        )
        events.append(AGENT.of(report))
        if run.used_calls:
            events.append(USED_CALLS.of(list(run.used_calls)))
        if run.skills:
            events.append(SKILLS_READ.of(skills_read(run, launch.instruction)))
        return Transcript(events, ending)

    def _launch(self, scenario: Scenario) -> Launch:
        agent, skills = self.agent, self.condition.skills
        return Launch(
            command=agent.command,
            instruction=self.instruction(scenario),
            path=installation(agent).path,
            env=agent.env,
            files=agent.files,
            skills_dir=agent.skills_dir,
            skills={name: File(file.data, file.executable) for name, file in skills.items()},
            timeout_s=agent.timeout_s,
            max_calls=self.max_calls(scenario),
            max_request_bytes=agent.max_request_bytes,
            uses=agent.uses,
        )


def _ending(run: AgentRun, events: Sequence[Event]) -> Ending:
    replies = [event for event in events if isinstance(event, Message)]
    if run.stopped is Ending.OUT_OF_TURNS:
        return run.stopped
    if run.setback:
        if replies and run.setback.fault in OWN_DOING:
            return OWN_DOING[run.setback.fault]
        raise run.setback
    if run.stopped:
        return run.stopped
    last = Ending.of(replies[-1].finish) if replies else Ending.FINISHED
    return Ending.CRASHED if run.exit_code and last is Ending.FINISHED else last
