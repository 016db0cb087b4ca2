"""Building a run's requests from its plan alone, so the dry run shows just what is sent."""

import json
from collections.abc import Sequence
from typing import Any

from pydantic_core import to_json

from benchlock.core.message import Message, Tool
from benchlock.core.scenario import Scenario
from benchlock.providers import PROVIDERS, Request
from benchlock.store.hashing import canonical_json
from benchlock.store.plan import Plan

# Published plans were run with these words. Other words would need a new format of plan.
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


class Encoder:
    def __init__(self, plan: Plan, model: str, condition: str) -> None:
        self._plan = plan
        self._model = plan.request.models[model]
        self._condition = plan.request.conditions[condition]
        self._provider = PROVIDERS[self._model.provider]
        requested = dict(sorted(plan.requested(model, condition).items()))
        self._generation = {name: value for name, value in requested.items() if value is not None}
        self._schema = (
            _in_required_order(plan.request.answer_schema) if self._condition.constrained else None
        )
        self.uses_tools = plan.has_agents and self._model.tools == "native"
        self.max_tokens: int = self._generation["max_tokens"]
        self.has_preamble = self.uses_tools or self._schema is not None
        self.requested = canonical_json({**requested, "constrained": self._condition.constrained})
        self.sent = canonical_json(self._provider.settings(self._encode(None, [Message.user("")])))

    def system(self, scenario: Scenario) -> str | None:
        parts = [scenario.system]
        if scenario.task is not None:
            parts.append(_HOW_TO_ACT[self._model.tools])
            parts.append(scenario.task.get("help", {}).get(self._condition.help_mode))
        parts.append(self._condition.system)
        return "\n\n".join(part for part in parts if part) or None

    def max_turns(self, scenario: Scenario) -> int:
        if scenario.task is None:
            return 1
        return self._plan.request.max_turns or int(scenario.task["max_turns"])

    def body(self, scenario: Scenario, later_turns: Sequence[Message] = ()) -> bytes:
        body = self._encode(self.system(scenario), [Message.user(scenario.prompt), *later_turns])
        try:
            return to_json(body)
        except ValueError:
            # A replayed turn may hold a lone surrogate, which only an escape can carry.
            return json.dumps(body).encode()

    def _encode(self, system: str | None, turns: Sequence[Message]) -> dict[str, Any]:
        request = Request(
            model=self._model.name,
            messages=[Message.system(system), *turns] if system else turns,
            generation=self._generation,
            schema=self._schema,
            tools=(SHELL,) if self.uses_tools else (),
            cap_field=self._model.cap_field,
            extra_body=self._model.extra_body,
        )
        return self._provider.encode(request)


def _in_required_order(schema: Any) -> Any:
    """Servers write fields in the schema's order. Key order is not frozen, but `required` is."""
    if isinstance(schema, list):
        return [_in_required_order(part) for part in schema]
    if not isinstance(schema, dict):
        return schema
    ordered = {key: _in_required_order(schema[key]) for key in sorted(schema)}
    properties, required = ordered.get("properties"), ordered.get("required")
    if isinstance(properties, dict) and isinstance(required, list):
        first = {name: properties[name] for name in required if name in properties}
        ordered["properties"] = first | properties
    return ordered
