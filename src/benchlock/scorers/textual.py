"""The built-in scorers of words and choices."""

import re
import unicodedata
from typing import Any, ClassVar, Literal

from pydantic import ConfigDict, field_validator

from benchlock.checks.choices import chosen
from benchlock.checks.quantities import only_number
from benchlock.checks.words import contains, token_f1
from benchlock.core.scenario import Scenario
from benchlock.core.verdict import Check, FormatError, Verdict
from benchlock.scorers.base import (
    BuiltIn,
    Pattern,
    WholeReply,
    accepted,
    extract,
    quote,
)
from benchlock.scorers.numeric import number_text

_OPTION = re.compile(r"(?m)^[ (]*+(\w{1,2})[).:] ++(.*\S)")


class _Textual(BuiltIn):
    ignore_case: bool = False
    """Whether letter case is ignored."""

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
        return contains(self._fold(answer), self._fold(label))


class Regex(_Textual):
    pattern: Pattern
    """In Python's syntax. The answer is its one group, or else the whole match."""
    match: Literal["first", "last"] = "last"
    """Which match counts."""
    compare: Literal["text", "number"] = "text"
    """Whether the answer is compared as text, or by its value."""

    def parse(self, text: str) -> str:
        found = extract(self.pattern, text, self.match, re.I if self.ignore_case else re.NOFLAG)
        if found is None:
            raise FormatError("the pattern does not match")
        return self._label(found)

    def oracle(self, scenario: Scenario) -> str | None:
        """The target as written, where it has the form of a reply, as worked solutions do."""
        self._labels(scenario)  # A target that cannot work is still refused before any call.
        reply = str(accepted(scenario)[0])
        try:
            return reply if self.score(self.parse(reply), scenario).passed else None
        except ValueError:
            return None

    def _label(self, target: str) -> str:
        return number_text(only_number(target)) if self.compare == "number" else target


class Choices(BuiltIn):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    choices: tuple[str, ...] = ("A", "B", "C", "D")
    """Letters, numbers or words."""

    @field_validator("choices")
    @classmethod
    def _distinct(cls, choices: tuple[str, ...]) -> tuple[str, ...]:
        choices = tuple(choice.strip() for choice in choices)
        if len({choice.casefold() for choice in choices if choice}) < max(2, len(choices)):
            raise ValueError("give two or more choices that differ by more than letter case")
        return choices

    def _label(self, target: str) -> str:
        for choice in self.choices:
            if choice.casefold() == target.casefold():
                return choice
        raise ValueError(f"it is not among the choices {', '.join(self.choices)}")


class MultipleChoice(Choices):
    match: Literal["first", "last"] = "last"
    """Which declaration counts: `first` suits a base model that runs on."""

    def parse(self, text: str) -> str:
        return chosen(text, self.choices, self.match)

    def contradiction(self, text: str, scenario: Scenario) -> str | None:
        """One option's letter with another's text."""
        options = scenario.choices
        if not options:
            listed = dict(_OPTION.findall(scenario.prompt))
            options = [listed.get(each, "") for each in self.choices]
        # Few replies quote an option, and the rest need no second reading.
        folded = text.casefold()
        if not any(each and each.casefold().rstrip(". ") in folded for each in options):
            return None
        try:
            choice = self.parse(text)
        except FormatError:
            return None  # The answer is a diagnostic's.
        try:
            chosen(text, self.choices, self.match, options)
        except FormatError:
            return f"{choice} is given with the text of another option"
        return None


class F1(WholeReply):
    def score(self, answer: Any, scenario: Scenario) -> Verdict:
        labels = self._labels(scenario)
        value = self._overlap(answer, labels)
        check = Check("answer", value == 1, quote(" | ".join(labels)), quote(answer))
        return Verdict([check], value=value)

    def _overlap(self, answer: str, labels: list[str]) -> float:
        return token_f1(answer, labels)
