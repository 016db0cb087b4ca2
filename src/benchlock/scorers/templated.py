"""What the scorers that take a template share: `python_tests` and `judge`."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from benchlock.core.errors import BenchlockError
from benchlock.core.reply import Reply
from benchlock.core.scenario import Scenario
from benchlock.core.transcript import Transcript
from benchlock.core.verdict import Verdict
from benchlock.scorers.base import WholeReply, accepted
from benchlock.scorers.observers.probe import Probe
from benchlock.scorers.usercode.templates import Render, compile_template, names_in
from benchlock.store.plan import Component


class Templated(WholeReply):
    """Its verdict rests on findings, so it has `needs` and `decide` in place of `score`."""

    def read(self, reply: Reply, transcript: Transcript) -> Any:
        """For a scorer that takes more of a trial than its parsed answer: what `needs` is given in
        place of that, or a Verdict that needs no finding. It may raise NoVerdictError.
        """
        return None

    @abstractmethod
    def needs(self, answer: Any, scenario: Scenario) -> Sequence[Probe]: ...

    @abstractmethod
    def decide(self, findings: Sequence[Any]) -> Verdict:
        """There is a finding for each probe that `needs` gave, in order."""

    def explained(self, findings: Sequence[Any], answer: Any, scenario: Scenario) -> Verdict:
        """What `decide` gives. A scorer whose checks quote the scenario fills them in here."""
        return self.decide(findings)

    def _targets(self, scenario: Scenario) -> list[str]:
        """As they were written, where they can be: indentation is part of a program."""
        if scenario.target is None:
            return []
        return [
            text if isinstance(text, str) and not self.target_pattern else label
            for text, label in zip(accepted(scenario), self._labels(scenario), strict=True)
        ]

    def oracle(self, scenario: Scenario) -> str | None:
        return next(iter(self._targets(scenario)), None)


def columns_used(scorers: Iterable[Component]) -> set[str]:
    """Those of a case that these built-ins' templates read."""
    texts = (each.options.get(key, "") for each in scorers for key in ("program", "rubric"))
    return {name for text in texts for name in names(text)} - {"answer", "target"}


@cache
def template(text: str) -> Render:
    return compile_template(text, "the template", version=2)


@cache
def names(text: str) -> set[str]:
    try:
        template(text)
    except BenchlockError as error:
        raise ValueError(str(error)) from None
    return names_in(text)
