"""What repeats show about reliability."""

from collections.abc import Iterable, Sequence
from math import comb, fsum

import numpy as np

from benchlock.analysis.statistics.tally import Floats, Ints, Tally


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


def best_of_k(values: Iterable[Sequence[float]], k: int) -> float | None:
    """pass@k for graded values: the expected best of k trials, given each scenario's values."""
    return _expected_last([sorted(each) for each in values], k)


def worst_of_k(values: Iterable[Sequence[float]], k: int) -> float | None:
    """pass^k for graded values: the expected worst of k trials."""
    return _expected_last([sorted(each, reverse=True) for each in values], k)


def _expected_last(scenarios: list[list[float]], k: int) -> float | None:
    """Of k trials drawn from a scenario's list, the one that stands last in it, on average."""
    _require_positive(k)
    means = [
        fsum(
            comb(earlier, k - 1) / comb(len(each), k) * value for earlier, value in enumerate(each)
        )
        for each in scenarios
        if len(each) >= k
    ]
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
    outcomes, counts = np.unique(codes, return_counts=True)
    chances = [comb(code // base, k) / comb(code % base, k) for code in outcomes.tolist()]
    return float(np.average(chances, weights=counts))


def _require_positive(k: int) -> None:
    if k < 1:
        raise ValueError(f"k must be at least 1, not {k}")
