"""What the built-in scorers of an answer share: options, targets and quoting."""

import json
import re
from abc import ABC, abstractmethod
from collections import deque
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from benchlock.core.scenario import Scenario
from benchlock.core.transcript import Transcript
from benchlock.core.verdict import Check, Verdict

ANSWER = "answer"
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
        return Verdict([Check(ANSWER, passed, quote_labels(labels), quote(answer))])

    def as_asked(self, scenario: Scenario, transcript: Transcript) -> Scenario:
        """What `score` is given. A scorer that reads the earlier turns adds them here."""
        return scenario

    def contradiction(self, text: str, scenario: Scenario) -> str | None:
        """Why a reply that `parse` could read gives no one answer to this question, if so."""
        return None

    def oracle(self, scenario: Scenario) -> str | None:
        """A reply that must pass, where one can be made up."""
        return self._labels(scenario)[0]

    def same_answer(self, one: Any, other: Any) -> bool:
        """Whether a vote counts two parsed answers as one."""
        are_texts = isinstance(one, str) and isinstance(other, str)
        return self._matches(one, other) if are_texts else bool(one == other)

    def _matches(self, answer: str, label: str) -> bool:
        return answer == label

    def _label(self, target: str) -> str:
        """A target in the form that `parse` gives answers, or ValueError."""
        return target

    def _labels(self, scenario: Scenario) -> list[str]:
        if scenario.target in (None, []):
            raise ValueError(f"the target {quote(repr(scenario.target))} lists no accepted answer")
        labels = []
        for target in accepted(scenario):
            try:
                labels.append(self._label(self._target_text(target)))
            except ValueError as error:
                # Never a FormatError, which would blame the model.
                raise ValueError(f"the target {quote(repr(target))} cannot work: {error}") from None
        return labels

    def _target_text(self, target: Any) -> str:
        text = target.strip() if isinstance(target, str) else json.dumps(target, ensure_ascii=False)
        if target is None or not text:
            raise ValueError("it is empty")
        if self.target_pattern is None:
            return text
        if found := extract(self.target_pattern, text, "last"):
            return found
        raise ValueError("target_pattern finds nothing in it")


class WholeReply(BuiltIn):
    has_format: ClassVar[bool] = False

    def parse(self, text: str) -> str:
        return text.strip()


def accepted(scenario: Scenario) -> list[Any]:
    return scenario.target if isinstance(scenario.target, list) else [scenario.target]


def extract(pattern: str, text: str, which: str, flags: re.RegexFlag = re.NOFLAG) -> str | None:
    """The pattern's group, or the whole match if it has none."""
    matches = re.finditer(pattern, text, flags)
    match = next(matches if which == "first" else iter(deque(matches, maxlen=1)), None)
    return None if match is None else (match[match.re.groups] or "").strip()


def quote_labels(labels: list[str]) -> str:
    return quote(" | ".join(labels))


def quote_json(value: Any) -> str:
    return quote(json.dumps(value, ensure_ascii=False, sort_keys=True))


def quote(text: str) -> str:
    return text if len(text) <= _LONGEST_QUOTE else text[: _LONGEST_QUOTE - 1] + "…"
