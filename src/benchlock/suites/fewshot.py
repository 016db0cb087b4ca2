"""Choosing the solved examples that are sent before a case."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import islice
from typing import NamedTuple

from benchlock.core.scenario import Example
from benchlock.core.wording import listed
from benchlock.suites.choices import seeded_order
from benchlock.suites.definition import FewShot


class Identity(NamedTuple):
    question: Hashable
    """The same for two rows that ask the same, whatever their ids and files."""
    group: str | None
    """Its value in the column `same`."""


class Examples:
    """All cases get the first of one seeded order, so that a server can cache their start."""

    def __init__(self, pool: Sequence[tuple[Identity, Example]], settings: FewShot) -> None:
        self._settings = settings
        self._groups: dict[str | None, dict[Hashable, Example]] = defaultdict(dict)
        for index in seeded_order(len(pool), "fewshot", settings.seed):
            identity, example = pool[index]
            self._groups[identity.group].setdefault(identity.question, example)

    def before(self, case: Identity) -> list[Example]:
        settings, group = self._settings, self._groups[case.group]
        others = (example for question, example in group.items() if question != case.question)
        if len(chosen := list(islice(others, settings.n))) < settings.n:
            among = f" with the {settings.same} {case.group!r}" if settings.same else ""
            raise ValueError(
                f"fewshot: n is {settings.n}, and {listed(settings.cases)} has only {len(chosen)} "
                f"other case(s){among}; lower it, or add some"
            )
        return chosen
