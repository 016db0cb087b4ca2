"""A run reduced to what every statistic needs, and what its repeats show about reliability."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import comb, fsum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]


class Strata(NamedTuple):
    """For each scenario, the code and the weight of its stratum. No cluster spans two."""

    codes: Ints
    shares: Floats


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
    strata: Strata | None = None
    """With none, every scenario counts the same."""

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
        strata = self.strata and Strata(self.strata.codes[mask], self.strata.shares[mask])
        if strata and not (strata.codes != strata.codes[:1]).any():
            strata = None
        return Tally(self.passed[mask], self.answered[mask], new_codes[kept], self.graded, strata)

    def weights(self) -> Floats | None:
        """Each row's part of a mean over all rows, if their parts differ."""
        if not self.strata:
            return None
        codes, shares = self.strata
        weights: Floats = shares / np.bincount(codes)[codes]
        return weights / float(weights.sum())

    def mean(self, values: Floats) -> float:
        """Of a value for each row."""
        return float(np.average(values, weights=self.weights()))


def pass_at_k(tally: Tally, k: int) -> float | None:
    """The chance that at least one of k trials passes, over the scenarios with k answers."""
    all_fail = _chance_that_all_hit(tally.answered - tally.passed, tally, k)
    return None if all_fail is None else 1 - all_fail


def pass_all_k(tally: Tally, k: int) -> float | None:
    """pass^k: the chance that all of k trials pass, over the scenarios with k answers."""
    return _chance_that_all_hit(tally.passed, tally, k)


def flaky(tally: Tally) -> Ints:
    """The rows of the scenarios that both passed and failed. A graded tally cannot tell."""
    if tally.graded:
        return np.empty(0, np.int64)
    return np.flatnonzero((tally.passed > 0) & (tally.passed < tally.answered))


def best_of_k(
    values: Iterable[Sequence[float]], k: int, weights: Floats | None = None
) -> float | None:
    """pass@k for graded values: the expected best of k trials, given each scenario's values."""
    return _expected_last([sorted(each) for each in values], k, weights)


def worst_of_k(
    values: Iterable[Sequence[float]], k: int, weights: Floats | None = None
) -> float | None:
    """pass^k for graded values: the expected worst of k trials."""
    return _expected_last([sorted(each, reverse=True) for each in values], k, weights)


def _expected_last(scenarios: list[list[float]], k: int, weights: Floats | None) -> float | None:
    """Of k trials drawn from a scenario's list, the one that stands last in it, on average."""
    _require_positive(k)
    means = [
        fsum(
            comb(earlier, k - 1) / comb(len(each), k) * value for earlier, value in enumerate(each)
        )
        for each in scenarios
        if len(each) >= k
    ]
    if means and weights is not None:
        return float(np.average(means, weights=weights[[len(each) >= k for each in scenarios]]))
    return fsum(means) / len(means) if means else None


def _chance_that_all_hit(hits: Ints | Floats, tally: Tally, k: int) -> float | None:
    """Drawing the k trials without replacement is what makes the estimate unbiased."""
    _require_positive(k)
    answered = tally.answered
    enough = answered >= k
    if tally.graded or not enough.any():
        return None
    # However many scenarios there are, they have few distinct outcomes.
    base = int(answered.max()) + 1
    codes = hits[enough].astype(np.int64) * base + answered[enough]
    outcomes, places = np.unique(codes, return_inverse=True)
    counts = np.bincount(places, tally.select(enough).weights())
    chances = [comb(code // base, k) / comb(code % base, k) for code in outcomes.tolist()]
    return float(np.average(chances, weights=counts))


def _require_positive(k: int) -> None:
    if k < 1:
        raise ValueError(f"k must be at least 1, not {k}")
