"""The built-in scorers of JSON values and tool calls."""

import json
from typing import Annotated, Any

from pydantic import Field, JsonValue, field_validator

from benchlock.checks.json_answers import same_json, strict_json, strip_fence
from benchlock.checks.schemas import check_schema, schema_violation
from benchlock.core.scenario import Scenario
from benchlock.core.verdict import Check, FormatError, Verdict
from benchlock.scorers.base import (
    BuiltIn,
    quote,
    quote_json,
)


class Json(BuiltIn):
    # BaseModel has a method called `schema`.
    json_schema: dict[str, JsonValue] | None = Field(default=None, alias="schema")
    """A JSON Schema that the reply must fit."""
    fields: Annotated[tuple[str, ...], Field(min_length=1)] | None = None
    """The top-level keys that are compared, each as a check. By default, the whole value."""
    allow_fence: bool = False
    """Whether a complete code fence may stand around the value."""

    @field_validator("json_schema")
    @classmethod
    def _valid(cls, schema: dict[str, JsonValue] | None) -> dict[str, JsonValue] | None:
        if schema is not None:
            check_schema(schema)
        return schema

    def parse(self, text: str) -> Any:
        answer = strict_json(strip_fence(text) if self.allow_fence else text)
        if violation := self._violation(answer):
            raise FormatError(violation)
        return answer

    def score(self, answer: Any, scenario: Scenario) -> Verdict:
        """The verdict against the accepted target that the answer comes closest to."""
        attempts = [self._checks(answer, json.loads(label)) for label in self._labels(scenario)]
        return Verdict(max(attempts, key=lambda checks: sum(check.passed for check in checks)))

    def oracle(self, scenario: Scenario) -> str | None:
        # With `fields`, a target may hold less than the schema asks of a reply.
        whole = (text for text in self._labels(scenario) if not self._violation(json.loads(text)))
        return next(whole, None)

    def _checks(self, answer: Any, target: Any) -> list[Check]:
        if self.fields is None:
            return [_json_check("answer", answer, target)]
        return [
            _json_check(name, answer[name], target[name])
            if isinstance(answer, dict) and name in answer
            else Check(name, False, quote_json(target[name]))
            for name in self.fields
        ]

    def _label(self, target: str) -> str:
        value = strict_json(target)
        if self.fields is None and (violation := self._violation(value)):
            raise ValueError(violation)
        for name in self.fields or ():
            if not isinstance(value, dict) or name not in value:
                raise ValueError(f"it has no field {name!r}")
        return target

    def _violation(self, value: Any) -> str | None:
        violation = schema_violation(value, self.json_schema) if self.json_schema else None
        return violation and quote(f"schema broken at {violation}")


def _json_check(name: str, actual: Any, expected: Any) -> Check:
    return Check(name, same_json(actual, expected), quote_json(expected), quote_json(actual))
