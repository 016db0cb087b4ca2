"""Seeded simulations of how often the 95% intervals hold the truth.

Run as a script, this prints the figures of docs/reference/statistics.md from more samples.
"""

import numpy as np
import pytest

from benchlock.report.statistics import ALPHA, Tally, compare, estimate

SIZES = (24, 48, 200)
RATES = np.linspace(0.1, 0.9, 9)
# Name: the cluster sizes, which cycle; repeats; the correlation of trials within a cluster.
DESIGNS = {
    "independent": ((1,), 1, 0.0),
    "3 repeats, 0.5": ((1,), 3, 0.5),
    "3 repeats, 1": ((1,), 3, 1.0),
    "pairs, 0.3": ((2,), 1, 0.3),
    "pairs, 1": ((2,), 1, 1.0),
    "families of 4, 0.3": ((4,), 1, 0.3),
    "families of 4, 0.8": ((4,), 1, 0.8),
    "families of 4, 1": ((4,), 1, 1.0),
    "families of 4, 3 repeats, 0.5": ((4,), 3, 0.5),
    "families of 1, 1, 2 and 8, 0.8": ((1, 1, 2, 8), 1, 0.8),
}


def draw_runs(rng, design, size, rate, samples):
    """Pass counts, a row per sample. A cluster's own rate is drawn from a beta distribution."""
    sizes, repeats, correlation = DESIGNS[design]
    cluster = np.repeat(np.arange(size), np.resize(sizes, size))[:size]
    shape = (samples, size)
    if correlation == 0:
        rates = np.full(shape, rate)
    elif correlation == 1:
        rates = rng.binomial(1, rate, shape)
    else:
        weight = 1 / correlation - 1
        rates = rng.beta(rate * weight, (1 - rate) * weight, shape)
    return rng.binomial(repeats, rates[:, cluster]), np.full(size, repeats), cluster


def score_coverage(design, size, samples):
    rng = np.random.default_rng(size)
    covered = []
    for rate in RATES:
        runs, answered, cluster = draw_runs(rng, design, size, rate, samples)
        estimates = (estimate(Tally(passed, answered, cluster)) for passed in runs)
        covered += [result.low <= rate <= result.high for result in estimates]
    return np.mean(covered)


def draw_comparisons(design, size, samples, rivals):
    """Comparisons with their true difference. The runs are alike on none to 80% of clusters."""
    rng = np.random.default_rng(size)
    for rate, rival in zip(RATES, rivals, strict=True):
        ours, answered, cluster = draw_runs(rng, design, size, rate, samples)
        theirs, _, _ = draw_runs(rng, design, size, rival, samples)
        for a, b in zip(ours, theirs, strict=True):
            share = rng.uniform(0, 0.8)
            b = np.where((rng.random(size) < share)[cluster], a, b)
            result = compare(Tally(a, answered, cluster), Tally(b, answered, cluster))
            yield result, (1 - share) * (rate - rival)


def difference_coverage(design, size, samples):
    comparisons = draw_comparisons(design, size, samples, rivals=np.roll(RATES, 2))
    return np.mean([result.low <= truth <= result.high for result, truth in comparisons])


def false_alarms(design, size, samples):
    comparisons = draw_comparisons(design, size, samples, rivals=RATES)
    return np.mean([result.p <= ALPHA for result, _ in comparisons])


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("design", DESIGNS)
def test_score_interval_covers(design, size):
    assert score_coverage(design, size, samples=150) >= 0.93


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize(
    "design", ["independent", "3 repeats, 0.5", "pairs, 0.3", "families of 4, 1"]
)
def test_difference_interval_covers(design, size):
    assert difference_coverage(design, size, samples=60) >= 0.93


@pytest.mark.parametrize("design", ["independent", "families of 4, 3 repeats, 0.5"])
def test_equal_runs_are_seldom_told_apart(design):
    assert false_alarms(design, 48, samples=100) <= ALPHA


if __name__ == "__main__":
    for design in DESIGNS:
        cells = [
            " / ".join(f"{100 * measure(design, size, 1000):.1f}" for size in SIZES)
            for measure in (score_coverage, difference_coverage)
        ]
        print("|", " | ".join([design, *cells]), "|", flush=True)
