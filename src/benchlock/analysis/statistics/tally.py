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

    passed: Ints
    answered: Ints
    """Trials with an answer: 0 where all were lost or are pending."""
    cluster: Ints
    """Codes from 0 up, shared by scenarios that are not independent."""

    def __post_init__(self) -> None:
        if not len(self.passed) == len(self.answered) == len(self.cluster):
            raise ValueError("a tally's arrays must have one length")
        if np.any(self.passed < 0) or np.any(self.passed > self.answered):
            raise ValueError("a scenario passes between none and all of its answered trials")

    def select(self, mask: Mask) -> "Tally":
        """The rows where `mask` is true, their clusters renumbered to leave no gap."""
        kept = self.cluster[mask]
        new_codes = np.cumsum(np.bincount(kept) > 0) - 1
        return Tally(self.passed[mask], self.answered[mask], new_codes[kept])
