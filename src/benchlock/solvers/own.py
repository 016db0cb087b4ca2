"""A suite's own solver, from the trial's side, which makes its calls and keeps its transcript.

Whatever ends a trial early also ends the solver's process, so no `except` of its own can go on.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import takewhile
from typing import Any

from benchlock.core.message import (
    Image,
    Message,
    Reasoning,
    Text,
    Tool,
    ToolCall,
    ToolResult,
    Usage,
)
from benchlock.core.protocols import USED_MODEL, CallError, CommandResult, Context
from benchlock.core.scenario import Scenario
from benchlock.core.transcript import (
    CALLS_BETWEEN,
    STATE,
    Ending,
    Event,
    ToolUse,
    Transcript,
    UsedCall,
)
from benchlock.models import Fault
from benchlock.models.images import input_bound
from benchlock.sandbox import WreckedSandboxError
from benchlock.sandbox.commands import Command
from benchlock.scorers.usercode.isolation import Isolated, Stopped
from benchlock.scorers.usercode.solver_host import Solved, SolverHost
from benchlock.solvers import text_tools
from benchlock.solvers.base import OWN_DOING, ModelSolver
from benchlock.solvers.encoding import used_encoder
from benchlock.store.plan import Plan

_SOLVER_FAULT = "solver"
_GIVEN = (Solved, Message, Text, Reasoning, Image, Tool, ToolCall, ToolResult, Usage)


class OwnSolver(ModelSolver):
    def __init__(self, plan: Plan, model: str, condition: str) -> None:
        super().__init__(plan, model, condition)
        assert plan.request.solver
        self.code = plan.request.solver
        self.used_encoder = cache(partial(used_encoder, plan, model))
        # It is shown no folder, since the project's hold the labels.
        self._host = Isolated(partial(SolverHost, self.code), (), _GIVEN)

    def takes_run(self) -> bool:
        return True

    def max_calls(self, scenario: Scenario) -> int:
        return self.code.max_calls

    @property
    def is_replayable(self) -> bool:
        return False

    @property
    def max_request_bytes(self) -> int:
        return self.code.max_request_bytes

    def solve(self, scenario: Scenario, context: Context) -> Transcript:
        trial = _Trial(self, scenario, context)
        unlabelled = replace(scenario, target=None, inputs=scenario.given, slices={}, cluster=None)
        opening = [each for each in self.opening(scenario) if each.role != "system"]
        try:
            solved = self._host.converse(SolverHost.solve, (unlabelled, opening), trial.serve)
        except _EndedError as ended:
            return trial.transcript(ended.args[0])
        if isinstance(solved, Stopped):
            raise CallError(_SOLVER_FAULT, f"the solver {solved.how}")
        if solved.fault:
            raise CallError(_SOLVER_FAULT, f"the solver {solved.fault}")
        if solved.is_malformed:
            return trial.transcript(Ending.MALFORMED)
        trial.conclude(solved.conversation)
        return trial.transcript(Ending.FINISHED)


class _EndedError(Exception):
    """The model under test has failed, with this Ending."""


@dataclass
class _Step:
    model: str | None
    """None for the one under test."""
    asked: str | None
    reply: Message
    uses: list[ToolUse] = field(default_factory=list)
    answered: list[ToolCall] = field(default_factory=list)


@dataclass
class _Trial:
    solver: OwnSolver
    scenario: Scenario
    context: Context
    steps: list[_Step] = field(default_factory=list)
    state: dict[str, Any] = field(default_factory=dict)
    calls: int = 0
    has_replied: bool = False
    """Whether the model under test has replied yet."""

    def serve(self, name: str, *arguments: Any) -> Any:
        offered: dict[str, Any] = {
            "ask": self._ask,
            "run": self._run,
            "note": self.state.update,
            "note_results": self._note_results,
        }
        return offered[name](*arguments)

    def conclude(self, conversation: Sequence[Message]) -> None:
        """A solver may choose an earlier reply, or write one. That becomes the last turn."""
        self._note_results(_since_reply(conversation))
        answer = next(each for each in reversed(conversation) if each.role == "assistant")
        if not self._tested or self._tested[-1].reply.parts != answer.parts:
            self.steps.append(_Step(None, None, answer))

    def transcript(self, ending: Ending) -> Transcript:
        events, used, turns = list[Event](), list[tuple[int, UsedCall]](), 0
        for step in self.steps:
            if step.model:
                call = UsedCall.of(step.model, step.asked or "", step.reply, is_reused=False)
                results = (f"{use.tool} gave: {use.result}" for use in step.uses)
                used.append((turns, replace(call, said="\n".join([call.said, *results]))))
            else:
                events += [Message.user(step.asked)] if step.asked else []
                events += [step.reply, *step.uses]
                turns += 1
        events += [CALLS_BETWEEN.of(used)] if used else []
        events += [STATE.of(self.state)] if self.state else []
        return Transcript(events, ending)

    @property
    def _tested(self) -> list[_Step]:
        return [step for step in self.steps if not step.model]

    def _ask(self, messages: list[Message], tools: list[Tool], model: str | None) -> Message:
        self._note_results(new := _since_reply(messages))
        if self.calls == self.solver.code.max_calls:
            raise _EndedError(Ending.OUT_OF_TURNS)
        self.calls += 1
        try:
            reply = self._reply(messages, tools, model)
        except CallError as error:
            if self.has_replied and not model and error.fault in OWN_DOING:
                raise _EndedError(OWN_DOING[error.fault]) from None
            raise
        asked = "\n\n".join(each.text or "" for each in new if each.role == "user")
        is_opening = not (model or self.has_replied) and asked == self.scenario.prompt
        self.steps.append(_Step(model, None if is_opening else asked, reply))
        self.has_replied |= not model
        ending = Ending.of(reply.finish)
        if model and ending is not Ending.FINISHED:
            raise CallError(USED_MODEL, f"{model}: its reply did not finish ({ending.words})")
        if model and not (reply.text or reply.tool_calls):
            raise CallError(USED_MODEL, f"{model}: its reply is empty")
        if ending is not Ending.FINISHED:
            raise _EndedError(ending)
        return reply

    def _reply(self, messages: list[Message], tools: list[Tool], model: str | None) -> Message:
        solver = self.solver
        encoder = solver.encoder_for(self.scenario)
        if model:
            encoder = solver.used_encoder(model).for_try(self.scenario.given, None)
        is_text = encoder.model.tools == "text"
        own = messages[0].text if messages[0].role == "system" else None
        system = [own] if model else [own or self.scenario.system, solver.condition.system]
        system += [text_tools.instructions(tools)] if is_text and tools else []
        rest = messages[messages[0].role == "system" :]
        sent = [Message.system("\n\n".join(filter(None, system)))] if any(system) else []
        sent += map(text_tools.as_text, rest) if is_text else rest
        offered = [] if is_text else tools
        try:
            size = input_bound(encoder.body(sent, offered))
        except Exception as error:
            raise CallError(
                _SOLVER_FAULT, f"the solver's request cannot be sent: {error}"
            ) from None
        if size > (most := solver.max_request_bytes):
            why = f"the request is over the {most:,} bytes of `solver.max_request_bytes`"
            raise CallError(USED_MODEL if model else Fault.CONTEXT.value, why)
        reply = self.context.ask(sent, offered, model=model)
        return text_tools.with_calls(reply) if is_text and tools else reply

    def _run(self, command: str) -> CommandResult:
        try:
            done = self.context.run(command)
        except WreckedSandboxError:
            if self.has_replied:
                raise _EndedError(Ending.WRECKED) from None
            raise
        if not self._tested:  # A transcript keeps commands under a turn.
            self.steps.append(_Step(None, None, Message.assistant(None)))
        self._tested[-1].uses.append(Command(command, done).event())
        return done

    def _note_results(self, messages: Sequence[Message]) -> None:
        """Files each tool result, once, under the latest reply that made its call."""
        for result in (each for message in messages for each in message.parts_of(ToolResult)):
            call = result.call
            step = next((x for x in reversed(self.steps) if call in x.reply.tool_calls), None)
            if step and step.answered.count(call) < step.reply.tool_calls.count(call):
                step.answered.append(call)
                step.uses.append(ToolUse(call.name, call.arguments, result.content))


def _since_reply(messages: Sequence[Message]) -> list[Message]:
    return list(takewhile(lambda each: each.role != "assistant", reversed(messages)))[::-1]
