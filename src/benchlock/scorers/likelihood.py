"""Multiple choice by which option the model finds likeliest."""

from collections.abc import Sequence
from string import ascii_uppercase
from typing import Any, ClassVar, Literal

from benchlock.core.likelihood import likelihoods_in
from benchlock.core.scenario import Scenario
from benchlock.core.verdict import Check, Verdict
from benchlock.scorers.base import ANSWER, BuiltIn, quote, quote_labels


class Likeliest(BuiltIn):
    has_format: ClassVar[bool] = False

    normalize: Literal["none", "characters", "bytes"] = "none"
    """Divides each log-probability by the option's length."""

    def parse(self, text: str) -> list[float] | str:
        """Each option's log-probability. A baseline names an option instead."""
        try:
            return [each.logprob for each in likelihoods_in(text)]
        except ValueError:
            return text.strip()

    def score(self, answer: Any, scenario: Scenario) -> Verdict:
        labels, options = self.right_letters(scenario), scenario.choices
        letters = dict(zip(ascii_uppercase, options, strict=False))
        if isinstance(answer, str):
            by_text = {text: letter for letter, text in reversed(letters.items())}
            chosen = answer if answer in letters else by_text.get(answer, quote(answer))
            return Verdict([Check(ANSWER, chosen in labels, quote_labels(labels), chosen)])
        scores = self.normalized(answer, options)
        chosen = ascii_uppercase[scores.index(max(scores))]
        lines = [chosen]
        for (letter, text), value, score in zip(letters.items(), answer, scores, strict=True):
            each = f" ({score:.3f} over {self.normalize})" * (self.normalize != "none")
            lines.append(f"{letter}) {value:.3f}{each}: {quote(text)}")
        return Verdict([Check(ANSWER, chosen in labels, quote_labels(labels), "\n".join(lines))])

    def right_letters(self, scenario: Scenario) -> list[str]:
        return self._labels(scenario)

    def normalized(self, values: Sequence[float], options: Sequence[str]) -> list[float]:
        return [value / self._length(text) for value, text in zip(values, options, strict=True)]

    def _length(self, text: str) -> int:
        return {"none": 1, "characters": len(text), "bytes": len(text.encode())}[self.normalize]
