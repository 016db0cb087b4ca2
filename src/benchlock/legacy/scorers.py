"""Earlier versions of the built-in scorers, which stored plans still name."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import field_validator

from benchlock.checks import maths
from benchlock.checks.choices import committed_to
from benchlock.core.scenario import Scenario
from benchlock.core.transcript import Transcript
from benchlock.core.verdict import Check, FormatError, Verdict
from benchlock.legacy import choices_v1 as choices
from benchlock.legacy import numbers_v1 as numbers
from benchlock.legacy import numbers_v2
from benchlock.legacy import overlap_v1 as overlap
from benchlock.legacy import tool_calls_v1 as tool_calls
from benchlock.legacy.opinion_v1 import OpinionV1
from benchlock.scorers.base import BuiltIn, quote, quote_json
from benchlock.scorers.code import PythonTests
from benchlock.scorers.judge import Judge
from benchlock.scorers.numeric import Math, number_text
from benchlock.scorers.observers.probe import Probe
from benchlock.scorers.templated import template
from benchlock.scorers.textual import F1, Choices, Exact, Regex

_FENCED = re.compile(
    r"^(?P<indent> {0,3})(?P<fence>`{3,}|~{3,})[ \t]*(?P<language>[\w+-]*)[^`\n]*\n"
    r"(?P<code>.*?)(?:^ {0,3}(?P=fence)[`~]*[ \t\r]*$|\Z)",
    re.MULTILINE | re.DOTALL,
)
_PYTHON = ("", "py", "python", "python3")
_DEFINITION = re.compile(r"^(async def|def|class) ", re.MULTILINE)


class ContainsV1(Exact):
    def _matches(self, answer: str, label: str) -> bool:
        return self._fold(label) in self._fold(answer)


class F1V1(F1):
    def _overlap(self, answer: str, labels: list[str]) -> float:
        return overlap.token_f1(answer, labels)


class LastNumberV1(BuiltIn):
    def parse(self, text: str) -> str:
        if (number := numbers.last_number(text)) is None:
            raise FormatError("no number given")
        return number_text(number)

    def _label(self, target: str) -> str:
        return number_text(numbers.only_number(target))


class LastNumberV2(BuiltIn):
    def parse(self, text: str) -> str:
        if (number := numbers_v2.last_number(text)) is None:
            raise FormatError("no plain number given")
        return number_text(number)

    def _label(self, target: str) -> str:
        return number_text(numbers_v2.only_number(target))


class MathV1(Math):
    def _compare(self, answer: Any, labels: list[str]) -> maths.Reading:
        return maths.compare(answer, labels, worker=Path(__file__).with_name("maths_worker_v1.py"))


class MultipleChoiceV1(Choices):
    def parse(self, text: str) -> str:
        return choices.chosen(text, self.choices)


class MultipleChoiceV2(Choices):
    match: Literal["first", "last"] = "last"

    def parse(self, text: str) -> str:
        return committed_to(text, self.choices, self.match)


class RegexV1(Regex):
    def _label(self, target: str) -> str:
        return number_text(numbers.only_number(target)) if self.compare == "number" else target


class RegexV2(Regex):
    def _label(self, target: str) -> str:
        return number_text(numbers_v2.only_number(target)) if self.compare == "number" else target


class ToolCallsV1(BuiltIn):
    """A target lists the calls that are all expected, where other scorers' list alternatives."""

    def parse(self, text: str) -> list[dict[str, Any]]:
        return [call._asdict() for call in tool_calls.read_calls(text)]

    def score(self, answer: Any, scenario: Scenario) -> Verdict:
        expected = self._expected(scenario)
        found = tool_calls.differences(
            tool_calls.read_calls(answer), tool_calls.read_calls(expected)
        )
        actual = quote("; ".join(found)) or quote_json(answer)
        cause = None if answer or not found else "no tool call"
        return Verdict([Check("calls", not found, quote_json(expected), actual)], cause=cause)

    def oracle(self, scenario: Scenario) -> str:
        return json.dumps(self._expected(scenario), ensure_ascii=False)

    def _expected(self, scenario: Scenario) -> list[dict[str, Any]]:
        labels = [] if scenario.target == [] else self._labels(scenario)
        return [call for label in labels for call in self.parse(label)]

    def _label(self, target: str) -> str:
        self.parse(target)
        return target


class PythonTestsV1(PythonTests):
    def parse(self, text: str) -> str:
        """The fenced blocks that define something, or else the first, or else the whole reply."""
        blocks = [
            re.sub(rf"(?m)^{found['indent']}", "", found["code"])
            for found in _FENCED.finditer(text)
            if found["language"].lower() in _PYTHON and found["code"].strip()
        ]
        return "\n".join([*filter(_DEFINITION.search, blocks)] or blocks[:1]) or text

    def source(self, answer: Any, scenario: Scenario) -> str:
        values = {**scenario.inputs, "target": self.oracle(scenario), "answer": answer}
        return template(self.program)(values)


class JudgeV1(Judge):
    @field_validator("scale", "sees")
    @classmethod
    def _is_too_new(cls, _: object) -> None:
        raise ValueError("the plan froze version 1 of the judge, which lacks it: upgrade the plan")

    def as_asked(self, scenario: Scenario, transcript: Transcript) -> Scenario:
        return scenario

    def needs(self, answer: Any, scenario: Scenario) -> Sequence[Probe]:
        opinion = OpinionV1(
            model=self.model,
            rubric=template(self.rubric)(self.values(scenario)),
            question=_question(scenario),
            answer=str(answer),
            constrained=self.constrained,
        )
        return [opinion]


def _question(scenario: Scenario) -> str:
    """With the conversation that led to it and any follow-ups, but no images."""
    if not (scenario.messages or scenario.follow_ups):
        return scenario.prompt
    turns = [f"{each['role']}: {each.get('content') or ''}" for each in scenario.messages]
    turns += (f"user: {text}" for text in (scenario.prompt, *scenario.follow_ups) if text)
    return "\n\n".join(turns)
