"""A run reduced to what every statistic needs."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]


@dataclass(frozen=True, slots=True, eq=False)
class Tally:
    """Three aligned arrays with a row per scenario."""

    passed: Ints | Floats
    """The trials that passed, or the sum of their values, each from 0 to 1."""
    answered: Ints
    """Trials with an answer: 0 where all were lost or are pending."""
    cluster: Ints
    """Codes from 0 up, shared by scenarios that are not independent."""
    graded: bool = False
    """Whether some trial's value lies between 0 and 1. A sum that is not whole sets it."""

    def __post_init__(self) -> None:
        if not len(self.passed) == len(self.answered) == len(self.cluster):
            raise ValueError("a tally's arrays must have one length")
        if not np.all((self.passed >= 0) & (self.passed <= self.answered)):
            raise ValueError("a scenario passes between none and all of its answered trials")
        if np.any(self.passed % 1):
            object.__setattr__(self, "graded", True)

    def select(self, mask: Mask) -> "Tally":
        """The rows where `mask` is true, their clusters renumbered to leave no gap."""
        kept = self.cluster[mask]
        new_codes = np.cumsum(np.bincount(kept) > 0) - 1
        return Tally(self.passed[mask], self.answered[mask], new_codes[kept], self.graded)
