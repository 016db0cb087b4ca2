"""What solvers share, and the two plain ones: a question and a conversation."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from benchlock.core.likelihood import Pair, likelihood_turn, raw_text
from benchlock.core.message import Finish, Image, Message, Tool, ToolCall, ToolResult
from benchlock.core.protocols import CallError, Context
from benchlock.core.scenario import Scenario
from benchlock.core.tool_names import sent_names
from benchlock.core.transcript import Ending, Event, Transcript
from benchlock.core.versions import ENCODING
from benchlock.models import Fault
from benchlock.solvers.encoding import Encoder
from benchlock.store.images import media_type
from benchlock.store.plan import Plan

# What the server took at first has grown only by the model's own turns, so these are its failures.
OWN_DOING: Mapping[str, Ending] = {
    Fault.CONTEXT: Ending.OUT_OF_CONTEXT,
    Fault.REJECTED: Ending.REJECTED,
}
# The APIs insist on a result for each call. Other words would need a new version of the encoding.
_NOT_RUN = "This call was not run."
# What an API puts around a reply and the message after it.
_ENVELOPE_BYTES = 256


class ModelSolver(ABC):
    """It works from the plan alone, so the dry run shows just what is sent, and `verify` can
    run it again on the recorded replies. One instance serves all of a run's threads.
    """

    continues = True
    """Later requests start with the earlier ones, so those are worth caching."""

    def __init__(self, plan: Plan, model: str, condition: str) -> None:
        self.plan = plan
        self.model = plan.request.models[model]
        self.condition = plan.request.conditions[condition]
        self.condition_name = condition
        self._settings = partial(plan.requested, model, condition)
        self._encoders: dict[tuple[str, bool, int], Encoder] = {}

    @cached_property
    def encoder(self) -> Encoder:
        plan = self.plan
        return Encoder(
            model=self.model,
            settings=self._settings(),
            encoding=plan.request_versions[ENCODING],
            decoding=plan.scoring.decoding,
            constrained=self.condition.constrained,
            schema=plan.request.answer_schema,
            has_tools=bool(self.tools or self.max_request_bytes) or "tools" in plan.request.sends,
            continues=self.continues,
        )

    def encoder_for(
        self, scenario: Scenario, repeat: int = 0, try_id: str | None = None
    ) -> Encoder:
        """The run's, with what the scenario says of its own requests."""
        own, is_raw, pairs = scenario.generation, scenario.is_raw, len(scenario.continuations)
        if not (own or is_raw or pairs):
            return self.encoder.for_repeat(repeat).for_try(scenario.given, try_id)
        if (key := (repr(own), is_raw, pairs)) not in self._encoders:
            # A server may have to write one token after each context, and one after each whole.
            settings = {"max_tokens": 2 * pairs} if pairs else self._settings(own)
            self._encoders[key] = replace(
                self.encoder, settings=settings, is_raw=is_raw, asks_likelihoods=bool(pairs)
            )
        return self._encoders[key].for_repeat(repeat).for_try(scenario.given, try_id)

    def require_sendable(self, scenarios: Iterable[Scenario]) -> None:
        """Refuses, before any call, what the model's provider cannot be sent."""
        if self.encoder.is_service:
            reply = replace(Message.assistant("…"), finish=Finish.STOP)
            for scenario in scenarios:
                self.first_request(scenario)
                for asked in map(Message.user, scenario.follow_ups):
                    self.encoder_for(scenario).body([*self.opening(scenario), reply, asked], ())
        elif {"continuations", "generation"} & set(self.plan.request.sends):
            for scenario in scenarios:
                self.first_request(scenario)

    @abstractmethod
    def takes_run(self) -> bool: ...

    @abstractmethod
    def max_calls(self, scenario: Scenario) -> int:
        """Its worst case, retries aside."""

    @abstractmethod
    def solve(self, scenario: Scenario, context: Context) -> Transcript: ...

    @property
    def tools(self) -> tuple[Tool, ...]:
        """The solver's own."""
        return ()

    def tools_for(self, scenario: Scenario) -> tuple[Tool, ...]:
        names = sent_names(scenario)
        return (*self.tools, *(Tool(**_as_sent(each, names)) for each in scenario.tools))

    def most_feedback(self, scenario: Scenario, output_bytes: int) -> int:
        """The most bytes that follow a reply in the next request, given those of a command."""
        return output_bytes

    @property
    def is_replayable(self) -> bool:
        """Whether it can be run on earlier answers, to see how many of them it would take."""
        return not self.model.uses

    @property
    def max_request_bytes(self) -> int | None:
        """Set where another program writes the requests, so that the plan only bounds them."""
        return None

    def mounts(self) -> Sequence[str]:
        """What its sandbox must see of this machine. BenchlockError if that is not there."""
        return ()

    def instructions(self, scenario: Scenario) -> list[str | None]:
        """What the solver adds to the system prompt."""
        return []

    def system(self, scenario: Scenario) -> str | None:
        parts = [scenario.system, *self.instructions(scenario), self.condition.system]
        return "\n\n".join(part for part in parts if part) or None

    def opening(self, scenario: Scenario) -> list[Message]:
        """The messages of the first call."""
        messages = self._messages(scenario, scenario.prompt)
        return [Message.user(raw_text(messages))] if scenario.is_raw else messages

    def pairs(self, scenario: Scenario) -> list[Pair]:
        """Each continuation, after all that comes before it as raw text."""
        contexts = {
            own: raw_text(self._messages(scenario, scenario.prompt if own is None else own))
            for own in {each.context for each in scenario.continuations}
        }
        return [Pair(contexts[own], text) for own, text in scenario.continuations]

    def solve_by_likelihood(self, scenario: Scenario, context: Context) -> Transcript:
        return Transcript([likelihood_turn(context.likelihood(self.pairs(scenario)))])

    def _messages(self, scenario: Scenario, prompt: str) -> list[Message]:
        messages = [Message.system(system)] if (system := self.system(scenario)) else []
        for example in scenario.fewshot:
            messages += [_asking(example.prompt, example.images), Message.assistant(example.answer)]
        messages += _history(scenario.messages, sent_names(scenario))
        if prompt:
            messages.append(_asking(prompt, scenario.images))
        return messages

    def first_request(
        self, scenario: Scenario, repeat: int = 0, try_id: str | None = None
    ) -> bytes:
        encoder = self.encoder_for(scenario, repeat, try_id)
        if scenario.continuations:
            return encoder.likelihood_body(self.pairs(scenario))
        return encoder.body(self.opening(scenario), self.tools_for(scenario))


def _asking(prompt: str, images: Sequence[bytes]) -> Message:
    return Message.user(prompt, *[Image(media_type(data) or "", data) for data in images])


def _as_sent(named: Mapping[str, Any], names: Mapping[str, str]) -> dict[str, Any]:
    return {**named, "name": names.get(named["name"], named["name"])}


def _history(messages: Sequence[Mapping[str, Any]], names: Mapping[str, str]) -> Iterator[Message]:
    calls: dict[str, ToolCall] = {}
    for each in messages:
        if each["role"] == "user":
            yield Message.user(each["content"])
        elif each["role"] == "tool":
            yield Message.tool(ToolResult(calls[each["tool_call_id"]], each["content"]))
        else:
            written = each.get("tool_calls", ())
            calls = {call["id"]: ToolCall(**_as_sent(call, names)) for call in written}
            yield Message.assistant(each["content"] or None, *calls.values())


class Question(ModelSolver):
    continues = False

    def takes_run(self) -> bool:
        return True

    def max_calls(self, scenario: Scenario) -> int:
        return 1

    def solve(self, scenario: Scenario, context: Context) -> Transcript:
        if scenario.continuations:
            return self.solve_by_likelihood(scenario, context)
        reply = context.ask(self.opening(scenario), self.tools_for(scenario), only=True)
        return Transcript([reply], Ending.of(reply.finish))


class Conversation(ModelSolver):
    def takes_run(self) -> bool:
        return "follow_ups" in self.plan.request.sends

    def max_calls(self, scenario: Scenario) -> int:
        return 1 + len(scenario.follow_ups)

    def most_feedback(self, scenario: Scenario, output_bytes: int) -> int:
        return _ENVELOPE_BYTES + max(map(len, map(json.dumps, scenario.follow_ups)), default=0)

    def solve(self, scenario: Scenario, context: Context) -> Transcript:
        if scenario.continuations:
            return self.solve_by_likelihood(scenario, context)
        messages, events = self.opening(scenario), list[Event]()
        tools, follow_ups = self.tools_for(scenario), map(Message.user, scenario.follow_ups)
        while True:
            try:
                reply = context.ask(messages, tools)
            except CallError as error:
                if events and error.fault in OWN_DOING:
                    return Transcript(events[:-1], OWN_DOING[error.fault])
                raise
            events.append(reply)
            ending, asked = Ending.of(reply.finish), next(follow_ups, None)
            if asked is None or ending is not Ending.FINISHED:
                return Transcript(events, ending)
            results = [Message.tool(ToolResult(call, _NOT_RUN)) for call in reply.tool_calls]
            messages += [reply, *results, asked]
            events.append(asked)
