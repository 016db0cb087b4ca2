"""What repeats show about reliability."""

from math import comb

import numpy as np

from benchlock.analysis.statistics.tally import Ints, Tally


def pass_at_k(tally: Tally, k: int) -> float | None:
    """The chance that at least one of k trials passes, over the scenarios with k answers."""
    all_fail = _chance_that_all_hit(tally.answered - tally.passed, tally.answered, k)
    return None if all_fail is None else 1 - all_fail


def pass_all_k(tally: Tally, k: int) -> float | None:
    """pass^k: the chance that all of k trials pass, over the scenarios with k answers."""
    return _chance_that_all_hit(tally.passed, tally.answered, k)


def flaky(tally: Tally) -> Ints:
    """The rows of the scenarios that both passed and failed."""
    return np.flatnonzero((tally.passed > 0) & (tally.passed < tally.answered))


def _chance_that_all_hit(hits: Ints, answered: Ints, k: int) -> float | None:
    """Drawing the k trials without replacement is what makes the estimate unbiased."""
    if k < 1:
        raise ValueError(f"k must be at least 1, not {k}")
    enough = answered >= k
    if not enough.any():
        return None
    # However many scenarios there are, they have few distinct outcomes.
    base = int(answered.max()) + 1
    codes = hits[enough].astype(np.int64) * base + answered[enough]
    outcomes, counts = np.unique(codes, return_counts=True)
    chances = [comb(code // base, k) / comb(code % base, k) for code in outcomes.tolist()]
    return float(np.average(chances, weights=counts))
