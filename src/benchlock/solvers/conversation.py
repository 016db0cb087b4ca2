"""A scripted conversation: after each reply, the scenario's next follow-up."""

import json

from benchlock.core.message import Message, ToolResult
from benchlock.core.protocols import CallError, Context
from benchlock.core.scenario import Scenario
from benchlock.core.transcript import Ending, Event, Transcript
from benchlock.solvers.base import OWN_DOING, ModelSolver

# The APIs insist on a result for each call. Other words would need a new version of the encoding.
_NOT_RUN = "This call was not run."
# What an API puts around a reply and the message after it.
_ENVELOPE_BYTES = 256


class Conversation(ModelSolver):
    def takes_run(self) -> bool:
        return "follow_ups" in self.plan.request.sends

    def max_calls(self, scenario: Scenario) -> int:
        return 1 + len(scenario.follow_ups)

    def most_feedback(self, scenario: Scenario, output_bytes: int) -> int:
        return _ENVELOPE_BYTES + max(map(len, map(json.dumps, scenario.follow_ups)), default=0)

    def solve(self, scenario: Scenario, context: Context) -> Transcript:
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
