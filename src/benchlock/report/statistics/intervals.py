"""A run's score and its 95% interval."""

import math
from dataclasses import dataclass

import numpy as np

from benchlock.report.statistics.significance import Z
from benchlock.report.statistics.strata import stratified_interval
from benchlock.report.statistics.tally import Floats, Ints, Tally

# With fewer independent results, a score of one half has an interval wider than half the scale.
_FEWEST_USEFUL_CLUSTERS = 12
_WIDEST_USEFUL_INTERVAL = 0.5


@dataclass(frozen=True, slots=True)
class Estimate:
    score: float | None
    low: float | None
    high: float | None
    scenarios: int
    """Those with an answer. `clusters` counts the same rows."""
    clusters: int
    method: str | None
    reason: str | None = None
    """Why there is no interval."""


def estimate(tally: Tally) -> Estimate:
    """The mean of the scenarios' pass rates or values, over the scenarios that have an answer."""
    tally = tally.select(tally.answered > 0)
    scenarios = len(tally.answered)
    if scenarios == 0:
        return Estimate(None, None, None, 0, 0, None, "no answered trials")

    rates = tally.passed / tally.answered
    score = tally.mean(rates)
    sizes = np.bincount(tally.cluster)
    clusters = len(sizes)
    if clusters == 1:
        return Estimate(score, None, None, scenarios, 1, None, "only one cluster")

    if tally.strata:
        centre, margin = stratified_interval(tally, rates, lowest=0, padding=Z**2 / 2)
        # Weights that sum to a hair over 1 must not carry a score past it.
        score = min(score, 1.0)
        low, high = max(0.0, min(centre - margin, score)), min(1.0, max(centre + margin, score))
        return Estimate(score, low, high, scenarios, clusters, "agresti-coull-stratified")

    totals = np.bincount(tally.cluster, weights=rates).astype(np.float64)
    if tally.graded:
        low, high = padded_interval(totals, sizes, lowest=0, padding=Z**2 / 2)
        method = "agresti-coull-clustered" if clusters < scenarios else "agresti-coull"
        return Estimate(score, min(low, score), max(high, score), scenarios, clusters, method)
    if clusters < scenarios:
        method, size = "wilson-clustered", _effective_size(score, totals, sizes)
    else:
        # A rate varies no more than a single trial does, so repeats can only add coverage.
        method, size = "wilson" if tally.answered.max() == 1 else "wilson-repeats", scenarios
    return Estimate(score, *_wilson(score, size), scenarios, clusters, method)


def too_small(estimate: Estimate) -> bool:
    """Whether a slice holds too little to say anything."""
    if estimate.low is None or estimate.high is None:
        return True
    return (
        estimate.clusters < _FEWEST_USEFUL_CLUSTERS
        or estimate.high - estimate.low > _WIDEST_USEFUL_INTERVAL
    )


def padded_interval(
    totals: Floats, sizes: Ints, lowest: int, padding: float
) -> tuple[float, float]:
    """Wald's interval over clusters, once `padding` more of them lie at each end of the scale.

    The scale runs from `lowest` to 1. The padding stands for extremes that a small sample misses.
    """
    typical = float(np.square(sizes).sum() / sizes.sum())
    totals = np.append(totals, [typical, lowest * typical])
    weights = np.append(sizes, [typical, typical])
    copies = np.append(np.ones(len(sizes)), [padding, padding])
    size = float((copies * weights).sum())
    centre = float((copies * totals).sum()) / size
    margin = Z * math.sqrt((copies * np.square(totals - weights * centre)).sum()) / size
    return max(float(lowest), centre - margin), min(1.0, centre + margin)


def _effective_size(score: float, totals: Floats, sizes: Ints) -> float:
    """How many independent trials would give the score the variance that its clusters show."""
    scenarios = int(sizes.sum())
    # What the sample is worth if every cluster passes or fails as one.
    fewest = scenarios**2 / float(np.square(sizes).sum())
    # A large cluster pulls the score towards itself, so its residual understates its variance.
    residuals = (totals - sizes * score) / scenarios
    variance = float((residuals**2 / (1 - sizes / scenarios)).sum())
    # Few clusters, or few failures, say little about correlation: at 24 of 24 the ratio is 0/0.
    # Each side gains what one more cluster would add by going the other way as a whole.
    size = (score * (1 - score) + 1 / fewest) / (variance + 1 / fewest**2)
    return min(max(size, fewest), scenarios)


def _wilson(score: float, size: float) -> tuple[float, float]:
    pull = Z**2 / size
    centre = (score + pull / 2) / (1 + pull)
    margin = math.sqrt(pull * score * (1 - score) + pull**2 / 4) / (1 + pull)
    # Rounding would leave the ends a hair away from 0 and 1.
    return 0.0 if score == 0 else centre - margin, 1.0 if score == 1 else centre + margin
