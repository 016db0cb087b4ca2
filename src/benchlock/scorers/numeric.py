"""The built-in scorers of numbers and formulas."""

from decimal import Decimal
from typing import Any

from benchlock.checks import maths
from benchlock.checks.quantities import last_number, only_number
from benchlock.core.scenario import Scenario
from benchlock.core.verdict import Check, FormatError, Verdict
from benchlock.scorers.base import (
    BuiltIn,
    WholeReply,
    quote,
)


class LastNumber(BuiltIn):
    def parse(self, text: str) -> str:
        if (number := last_number(text)) is None:
            raise FormatError("no plain number given")
        return number_text(number)

    def _label(self, target: str) -> str:
        return number_text(only_number(target))


class Math(WholeReply):
    def model_post_init(self, context: object) -> None:
        maths.require_libraries()

    def score(self, answer: Any, scenario: Scenario) -> Verdict:
        labels = self._labels(scenario)
        found = self._compare(answer, labels)
        read = found.read and quote(found.read)
        cause = "too costly to compare" if found.timed_out else None if read else "no answer given"
        return Verdict([Check("answer", found.equal, quote(" | ".join(labels)), read)], cause=cause)

    def oracle(self, scenario: Scenario) -> str:
        return maths.boxed(self._labels(scenario)[0])

    def same_answer(self, one: Any, other: Any) -> bool:
        read = self._compare(one, ["0"]).read
        try:
            return bool(read and self._compare(other, [read]).equal)
        except ValueError:  # What was read could be no label.
            return False

    def _compare(self, answer: Any, labels: list[str]) -> maths.Reading:
        return maths.compare(answer, labels)


def number_text(number: Decimal | None) -> str:
    """One spelling for each value. Text keeps digits that a JSON number would round away."""
    if number is None:
        raise FormatError("not a number")
    text = f"{number:f}" if number else "0"
    return text.rstrip("0").removesuffix(".") if "." in text else text
