"""From many comparisons to a leaderboard that claims no more than they show."""

from collections.abc import Hashable, Iterable, Sequence
from string import ascii_letters
from typing import TypeVar

import numpy as np

Name = TypeVar("Name", bound=Hashable)


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's adjusted p-values, in the order given."""
    raw = np.asarray(p_values, dtype=np.float64)
    order = np.argsort(raw)
    adjusted = np.empty_like(raw)
    adjusted[order] = np.maximum.accumulate(raw[order] * np.arange(len(raw), 0, -1))
    return [min(1.0, float(p)) for p in adjusted]


def tied_groups(
    names_best_first: Sequence[Name], distinguishable_pairs: Iterable[tuple[Name, Name]]
) -> dict[Name, str]:
    """Letters for each run. Two runs share a letter exactly when they cannot be told apart."""
    ties = {name: set(names_best_first) for name in names_best_first}
    for one, other in distinguishable_pairs:
        ties[one].discard(other)
        ties[other].discard(one)

    groups: list[set[Name]] = []
    for name in names_best_first:
        # A run is tied with itself, which gives a letter to one that stands alone.
        unlettered = ties[name].difference(*(group for group in groups if name in group))
        while unlettered:
            group = {name}
            for other in sorted(names_best_first, key=lambda run: run not in unlettered):
                if group <= ties[other]:
                    group.add(other)
            groups.append(group)
            unlettered -= group
    return {
        name: "".join(_letter(index) for index, group in enumerate(groups) if name in group)
        for name in names_best_first
    }


def _letter(index: int) -> str:
    lap, position = divmod(index, len(ascii_letters))
    return f"{ascii_letters[position]}{lap or ''}"
