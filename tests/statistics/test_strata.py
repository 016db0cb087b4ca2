"""A weighted mean over suites: its interval covers, and its paired test holds its level."""

import numpy as np
import pytest

from benchlock.report.statistics import Tally, compare, estimate, pass_at_k
from benchlock.report.statistics.tally import Strata

DRAWS = 1500
# Each suite's clusters, weight and true score; then the scenarios in a cluster, and the repeats.
BATTERIES = {
    "alike": ([100, 100, 100], [1, 1, 1], [0.3, 0.5, 0.8], 1, 1),
    "unequal sizes": ([8, 60, 500], [1, 1, 1], [0.5, 0.9, 0.99], 1, 1),
    "small and heavy": ([5, 300], [9, 1], [0.8, 0.2], 1, 1),
    "near the top": ([20, 40, 15], [1, 2, 1], [0.97, 0.99, 0.9], 1, 1),
    "both extremes": ([12, 30], [1, 1], [0.03, 0.95], 1, 1),
    "few cases": ([2, 3, 4], [1, 1, 1], [0.2, 0.7, 0.9], 1, 1),
    "two a task": ([2] * 40, [1] * 40, [0.85] * 40, 1, 1),
    "one a task": ([1] * 27, [1] * 27, [0.5] * 27, 1, 1),
    "clusters": ([6, 25], [1, 1], [0.7, 0.4], 5, 1),
    "clusters and repeats": ([10, 40], [2, 1], [0.9, 0.5], 2, 3),
}


def drawn(random, sizes, weights, scores, together, repeats):
    """The scenarios of a cluster are about equally hard."""
    suites = np.repeat(np.arange(len(sizes)), sizes)
    score = np.array(scores)[suites]
    chances = np.repeat(random.beta(score / 2, (1 - score) / 2), together)
    codes, clusters = np.repeat(suites, together), np.repeat(np.arange(len(suites)), together)
    strata = Strata(codes, np.array(weights, float)[codes])
    answered = np.full(len(codes), repeats)
    return Tally(random.binomial(repeats, chances), answered, clusters, strata=strata)


@pytest.mark.slow
@pytest.mark.parametrize("battery", BATTERIES.values(), ids=BATTERIES)
def test_the_interval_covers_the_weighted_mean(battery):
    random, truth = np.random.default_rng(1), np.average(battery[2], weights=battery[1])
    found = [estimate(drawn(random, *battery)) for _ in range(DRAWS)]
    assert np.mean([each.low <= truth <= each.high for each in found]) >= 0.93


@pytest.mark.slow
@pytest.mark.parametrize(
    ("battery", "other"),
    [
        *((each, each[2]) for each in BATTERIES.values()),
        # Equal means, from gaps that cancel.
        (([3, 200], [1, 1], [0.75, 0.3], 1, 1), [0.35, 0.7]),
        (([15, 150], [1, 1], [0.95, 0.5], 1, 1), [0.85, 0.6]),
    ],
    ids=[*BATTERIES, "a tiny suite cancels", "a small suite cancels"],
)
def test_the_paired_test_holds_its_level(battery, other):
    random, second = np.random.default_rng(2), (*battery[:2], other, *battery[3:])
    found = [compare(drawn(random, *battery), drawn(random, *second)) for _ in range(DRAWS // 3)]
    assert np.mean([each.p <= 0.05 for each in found]) <= 0.06
    assert np.mean([each.low <= 0 <= each.high for each in found]) >= 0.93


def test_a_real_gap_is_found():
    random, sizes = np.random.default_rng(3), ([60, 300], [1, 1])
    a, b = ((*sizes, scores, 1, 1) for scores in ([0.7, 0.7], [0.5, 0.5]))
    assert (
        np.mean([compare(drawn(random, *a), drawn(random, *b)).p <= 0.05 for _ in range(50)]) > 0.9
    )


def test_each_suite_counts_by_its_weight_and_not_its_size():
    strata = Strata(np.array([0, 1, 1, 1, 1]), np.array([3.0, 1, 1, 1, 1]))
    tally = Tally(np.array([2, 1, 0, 0, 0]), np.array([2, 2, 2, 2, 0]), np.arange(5), strata=strata)
    assert estimate(tally).score == pytest.approx(0.75 + 0.25 / 6)
    assert pass_at_k(tally, 2) == pytest.approx(0.75 + 0.25 / 3)
