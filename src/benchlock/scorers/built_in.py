"""The scorers that a suite can name. Plans freeze them by name and version, so any change that
could flip a verdict needs a new version.
"""

import json
import re
import unicodedata
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Mapping
from decimal import Decimal
from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, JsonValue, field_validator

from benchlock.checks import choices_v2, maths, numbers_v2, tool_calls
from benchlock.checks.choices import chosen
from benchlock.checks.json_answers import same_json, strict_json, strip_fence
from benchlock.checks.numbers import last_number, only_number
from benchlock.checks.overlap import token_f1
from benchlock.checks.schemas import check_schema, schema_violation
from benchlock.core.scenario import Scenario
from benchlock.core.verdict import Check, FormatError, Verdict

TOOL_CALL = "tool_call"
_LONGEST_QUOTE = 200


def _usable_pattern(pattern: str) -> str:
    try:
        groups = re.compile(pattern).groups
    except re.error as error:
        raise ValueError(f"not a regular expression: {error}") from None
    if groups > 1:
        raise ValueError("the pattern captures more than one group; write the others as (?:...)")
    return pattern


Pattern = Annotated[str, Field(min_length=1), AfterValidator(_usable_pattern)]


class BuiltIn(BaseModel, ABC):
    """A parser and a scorer in one. Its fields are its options in suite.yaml."""

    model_config = ConfigDict(frozen=True, extra="forbid", populate_by_name=True, defer_build=True)

    has_format: ClassVar[bool] = True
    """Whether `parse` can fail."""

    target_pattern: Pattern | None = None
    """Finds the label in a longer target, such as a worked solution. The last match counts."""

    @abstractmethod
    def parse(self, text: str) -> Any:
        """The reply's answer as a JSON value, or FormatError."""

    def score(self, answer: Any, scenario: Scenario) -> Verdict:
        labels = self._labels(scenario)
        passed = any(self._matches(answer, label) for label in labels)
        return Verdict([Check("answer", passed, _quote(" | ".join(labels)), _quote(answer))])

    def oracle(self, scenario: Scenario) -> str | None:
        """A reply that must pass, where one can be made up."""
        return self._labels(scenario)[0]

    def _matches(self, answer: str, label: str) -> bool:
        return answer == label

    def _label(self, target: str) -> str:
        """A target in the form that `parse` gives answers, or ValueError."""
        return target

    def _labels(self, scenario: Scenario) -> list[str]:
        if scenario.target in (None, []):
            raise ValueError(f"the target {_quote(repr(scenario.target))} lists no accepted answer")
        labels = []
        for target in _accepted(scenario):
            try:
                labels.append(self._label(self._target_text(target)))
            except ValueError as error:
                # Never a FormatError, which would blame the model.
                raise ValueError(
                    f"the target {_quote(repr(target))} cannot work: {error}"
                ) from None
        return labels

    def _target_text(self, target: Any) -> str:
        text = target.strip() if isinstance(target, str) else json.dumps(target, ensure_ascii=False)
        if target is None or not text:
            raise ValueError("it is empty")
        if self.target_pattern is None:
            return text
        if found := _extract(self.target_pattern, text, "last"):
            return found
        raise ValueError("target_pattern finds nothing in it")


class _Textual(BuiltIn):
    ignore_case: bool = False

    def _fold(self, text: str) -> str:
        # An accent may be part of its letter or follow it, and the two look the same.
        return unicodedata.normalize("NFC", text.casefold() if self.ignore_case else text)

    def _matches(self, answer: str, label: str) -> bool:
        return self._fold(answer) == self._fold(label)


class Exact(_Textual):
    has_format: ClassVar[bool] = False

    def parse(self, text: str) -> str:
        return text.strip()


class Contains(Exact):
    def _matches(self, answer: str, label: str) -> bool:
        return self._fold(label) in self._fold(answer)


class Regex(_Textual):
    pattern: Pattern
    match: Literal["first", "last"] = "last"
    compare: Literal["text", "number"] = "text"

    def parse(self, text: str) -> str:
        found = _extract(self.pattern, text, self.match, re.I if self.ignore_case else re.NOFLAG)
        if found is None:
            raise FormatError("the pattern does not match")
        return self._label(found)

    def oracle(self, scenario: Scenario) -> str | None:
        """The target as written, where it has the form of a reply, as worked solutions do."""
        self._labels(scenario)  # A target that cannot work is still refused before any call.
        reply = str(_accepted(scenario)[0])
        try:
            return reply if self.score(self.parse(reply), scenario).passed else None
        except ValueError:
            return None

    def _label(self, target: str) -> str:
        return _number_text(only_number(target)) if self.compare == "number" else target


class RegexV2(Regex):
    def _label(self, target: str) -> str:
        return _number_text(numbers_v2.only_number(target)) if self.compare == "number" else target


class LastNumber(BuiltIn):
    def parse(self, text: str) -> str:
        if (number := last_number(text)) is None:
            raise FormatError("no number given")
        return _number_text(number)

    def _label(self, target: str) -> str:
        return _number_text(only_number(target))


class LastNumberV2(BuiltIn):
    def parse(self, text: str) -> str:
        if (number := numbers_v2.last_number(text)) is None:
            raise FormatError("no plain number given")
        return _number_text(number)

    def _label(self, target: str) -> str:
        return _number_text(numbers_v2.only_number(target))


class MultipleChoice(BuiltIn):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    choices: tuple[str, ...] = ("A", "B", "C", "D")

    @field_validator("choices")
    @classmethod
    def _distinct(cls, choices: tuple[str, ...]) -> tuple[str, ...]:
        choices = tuple(choice.strip() for choice in choices)
        if len({choice.casefold() for choice in choices if choice}) < max(2, len(choices)):
            raise ValueError("give two or more choices that differ by more than letter case")
        return choices

    def parse(self, text: str) -> str:
        return chosen(text, self.choices)

    def _label(self, target: str) -> str:
        for choice in self.choices:
            if choice.casefold() == target.casefold():
                return choice
        raise ValueError(f"it is not among the choices {', '.join(self.choices)}")


class MultipleChoiceV2(MultipleChoice):
    match: Literal["first", "last"] = "last"

    def parse(self, text: str) -> str:
        return choices_v2.chosen(text, self.choices, self.match)


class _WholeReply(BuiltIn):
    has_format: ClassVar[bool] = False

    def parse(self, text: str) -> str:
        return text.strip()


class F1(_WholeReply):
    def score(self, answer: Any, scenario: Scenario) -> Verdict:
        labels = self._labels(scenario)
        value = token_f1(answer, labels)
        check = Check("answer", value == 1, _quote(" | ".join(labels)), _quote(answer))
        return Verdict([check], value=value)


class Math(_WholeReply):
    def model_post_init(self, context: object) -> None:
        maths.require_libraries()

    def score(self, answer: Any, scenario: Scenario) -> Verdict:
        labels = self._labels(scenario)
        found = maths.compare(answer, labels)
        read = found.read and _quote(found.read)
        cause = "too costly to compare" if found.timed_out else None if read else "no answer given"
        return Verdict(
            [Check("answer", found.equal, _quote(" | ".join(labels)), read)], cause=cause
        )

    def oracle(self, scenario: Scenario) -> str:
        return maths.boxed(self._labels(scenario)[0])


class ToolCalls(BuiltIn):
    """A target lists the calls that are all expected, where other scorers' list alternatives."""

    def parse(self, text: str) -> list[dict[str, Any]]:
        return [call._asdict() for call in tool_calls.read_calls(text)]

    def score(self, answer: Any, scenario: Scenario) -> Verdict:
        expected = self._expected(scenario)
        found = tool_calls.differences(
            tool_calls.read_calls(answer), tool_calls.read_calls(expected)
        )
        actual = _quote("; ".join(found)) or _quote_json(answer)
        cause = None if answer or not found else "no tool call"
        return Verdict([Check("calls", not found, _quote_json(expected), actual)], cause=cause)

    def oracle(self, scenario: Scenario) -> str:
        return json.dumps(self._expected(scenario), ensure_ascii=False)

    def _expected(self, scenario: Scenario) -> list[dict[str, Any]]:
        labels = [] if scenario.target == [] else self._labels(scenario)
        return [call for label in labels for call in self.parse(label)]

    def _label(self, target: str) -> str:
        self.parse(target)
        return target


class Json(BuiltIn):
    # BaseModel has a method called `schema`.
    json_schema: dict[str, JsonValue] | None = Field(default=None, alias="schema")
    fields: Annotated[tuple[str, ...], Field(min_length=1)] | None = None
    allow_fence: bool = False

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
            else Check(name, False, _quote_json(target[name]))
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
        return violation and _quote(f"schema broken at {violation}")


BUILT_IN: Mapping[str, Mapping[int, type[BuiltIn]]] = {
    "exact": {1: Exact},
    "contains": {1: Contains},
    "regex": {1: Regex, 2: RegexV2},
    "last_number": {1: LastNumber, 2: LastNumberV2},
    "multiple_choice": {1: MultipleChoice, 2: MultipleChoiceV2},
    "json": {1: Json},
    "f1": {1: F1},
    "math": {1: Math},
    TOOL_CALL: {1: ToolCalls},
}

# Named and not imported, since few suites need them.
TRANSCRIPT_SCORERS: Mapping[str, Mapping[int, str]] = {
    "cli-bench": {1: "benchlock.scorers.clibench.scoring:score"},
    "harbor": {
        1: "benchlock.scorers.harbor:score",
        2: "benchlock.scorers.harbor:score_with_verifier",
    },
}


def _accepted(scenario: Scenario) -> list[Any]:
    return scenario.target if isinstance(scenario.target, list) else [scenario.target]


def _extract(pattern: str, text: str, which: str, flags: re.RegexFlag = re.NOFLAG) -> str | None:
    """The pattern's group, or the whole match if it has none."""
    matches = re.finditer(pattern, text, flags)
    match = next(matches if which == "first" else iter(deque(matches, maxlen=1)), None)
    return None if match is None else (match[match.re.groups] or "").strip()


def _number_text(number: Decimal | None) -> str:
    """One spelling for each value. Text keeps digits that a JSON number would round away."""
    if number is None:
        raise FormatError("not a number")
    text = f"{number:f}" if number else "0"
    return text.rstrip("0").removesuffix(".") if "." in text else text


def _json_check(name: str, actual: Any, expected: Any) -> Check:
    return Check(name, same_json(actual, expected), _quote_json(expected), _quote_json(actual))


def _quote_json(value: Any) -> str:
    return _quote(json.dumps(value, ensure_ascii=False, sort_keys=True))


def _quote(text: str) -> str:
    return text if len(text) <= _LONGEST_QUOTE else text[: _LONGEST_QUOTE - 1] + "…"
