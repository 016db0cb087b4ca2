"""Seeded simulations of the intervals and the test on graded values.

Run as a script, this prints the figures of docs/reference/statistics.md from more samples.
"""

import numpy as np
import pytest
from scipy import stats

from benchlock.report.statistics import ALPHA, Tally, compare, estimate

SIZES = (24, 48, 200)


def marks(values, chances):
    return stats.rv_discrete(values=(values, chances))


SHAPES = {
    "even": stats.uniform(),
    "skewed low": stats.beta(0.3, 3),
    "skewed high": stats.beta(5, 0.4),
    "near both ends": stats.beta(0.15, 0.1),
    "like F1": marks([0, 0.4, 0.8, 1], [0.25, 0.08, 0.07, 0.6]),
    "0.9, or 0 one time in 12": marks([0, 0.9], [1 / 12, 11 / 12]),
}
# Name: the cluster sizes, which cycle; repeats; the correlation of ranks within a cluster.
DESIGNS = {
    "independent": ((1,), 1, 0.0),
    "3 repeats, 0.5": ((1,), 3, 0.5),
    "pairs, 1": ((2,), 1, 1.0),
    "families of 4, 0.5": ((4,), 1, 0.5),
    "families of 4, 1": ((4,), 1, 1.0),
    "families of 1, 1, 2 and 8, 0.8": ((1, 1, 2, 8), 1, 0.8),
}


def draw_tallies(rng, shape, design, size, samples):
    """Correlated normal draws are mapped onto the shape, which keeps its mean."""
    sizes, repeats, correlation = DESIGNS[design]
    cluster = np.repeat(np.arange(size), np.resize(sizes, size))[:size]
    common = rng.normal(size=(samples, size, 1))[:, cluster]
    own = rng.normal(size=(samples, size, repeats))
    ranks = stats.norm.cdf(correlation**0.5 * common + (1 - correlation) ** 0.5 * own)
    return [
        Tally(each.sum(axis=1), np.full(size, repeats), cluster, graded=bool((each % 1).any()))
        for each in SHAPES[shape].ppf(ranks)
    ]


def score_coverage(shape, design, size, samples):
    tallies = draw_tallies(np.random.default_rng(size), shape, design, size, samples)
    truth = SHAPES[shape].mean()
    return np.mean([each.low <= truth <= each.high for each in map(estimate, tallies)])


def draw_comparisons(shape, rival, design, size, samples):
    rng = np.random.default_rng(size)
    return map(
        compare, *(draw_tallies(rng, each, design, size, samples) for each in (shape, rival))
    )


def difference_coverage(shape, design, size, samples):
    truth = SHAPES[shape].mean() - SHAPES["like F1"].mean()
    comparisons = draw_comparisons(shape, "like F1", design, size, samples)
    return np.mean([each.low <= truth <= each.high for each in comparisons])


@pytest.mark.slow
@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("shape", SHAPES)
def test_score_interval_covers(shape, design):
    assert min(score_coverage(shape, design, size, 2000) for size in SIZES) >= 0.93


@pytest.mark.parametrize("design", ["independent", "families of 4, 1"])
@pytest.mark.parametrize("shape", ["skewed low", "like F1"])
def test_both_intervals_cover(shape, design):
    assert score_coverage(shape, design, 48, 600) >= 0.93
    assert difference_coverage(shape, design, 48, 600) >= 0.93


@pytest.mark.parametrize("shape", ["skewed high", "like F1"])
def test_equal_runs_are_seldom_told_apart(shape):
    comparisons = draw_comparisons(shape, shape, "families of 4, 0.5", 48, samples=1000)
    # The test is exact, so only the simulation's own error, twice 0.007, is allowed for.
    assert np.mean([each.p <= ALPHA for each in comparisons]) <= ALPHA + 0.014


if __name__ == "__main__":
    for design in DESIGNS:
        cells = [
            " / ".join(
                f"{100 * min(measure(shape, design, size, 2000) for shape in SHAPES):.1f}"
                for size in SIZES
            )
            for measure in (score_coverage, difference_coverage)
        ]
        print("|", " | ".join([design, *cells]), "|", flush=True)
