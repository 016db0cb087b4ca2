from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from scipy.stats import permutation_test
from statsmodels.stats.proportion import proportion_confint

from benchlock.report.classification import confusion
from benchlock.report.statistics import (
    Tally,
    best_of_k,
    compare,
    estimate,
    flaky,
    pass_all_k,
    pass_at_k,
    worst_of_k,
)


def tally(sums, repeats=1, family=1, graded=False):
    sums = np.array(sums)
    return Tally(sums, np.full(len(sums), repeats), np.arange(len(sums)) // family, graded)


@pytest.mark.parametrize(("repeats", "family"), [(1, 1), (3, 1), (1, 4), (3, 4)])
def test_values_of_0_and_1_give_exactly_the_numbers_of_passes(repeats, family):
    counts = np.random.default_rng(0).binomial(repeats, 0.6, (2, 40))

    def figures(sums):
        a, b = (tally(each, repeats, family) for each in sums)
        return estimate(a), compare(a, b), pass_at_k(a, repeats), flaky(a).tolist()

    assert figures(counts.astype(float)) == figures(counts)


def test_the_interval_is_agresti_and_coulls_at_the_ends_of_the_scale():
    result = estimate(tally([1] * 17 + [0] * 13, graded=True))
    assert result.method == "agresti-coull"
    expected = proportion_confint(17, 30, method="agresti_coull")
    assert (result.low, result.high) == pytest.approx(expected)


def test_steady_values_narrow_the_interval_but_never_to_nothing():
    steady, split = estimate(tally([0.5] * 100)), estimate(tally([0, 1] * 50))
    assert split.low < steady.low < 0.49 < 0.51 < steady.high < split.high


@pytest.mark.parametrize("value", [-0.1, 1.1, np.nan])
def test_a_value_off_the_scale_is_refused(value):
    with pytest.raises(ValueError, match="between"):
        tally([value])


@pytest.mark.parametrize("decimals", [1, 12])
def test_the_paired_test_is_the_permutation_test(decimals):
    a, b = np.random.default_rng(1).random((2, 12)).round(decimals)
    expected = permutation_test((a - b,), np.sum, permutation_type="samples").pvalue
    result = compare(tally(a), tally(b))
    assert (result.p, result.method) == (pytest.approx(expected, abs=0.002), "sign-flip")
    assert result.p == compare(tally(b), tally(a)).p


def test_rounding_is_no_win():
    a, b = tally([0.1 + 0.2 + 0.3] * 30, 3), tally([0.3 + 0.2 + 0.1] * 30, 3)
    result = compare(a, b)
    assert (result.wins, result.losses, result.p) == (0, 0, 1)


def test_a_large_suite_finds_a_small_gap():
    values = np.random.default_rng(2).uniform(0.1, 0.9, (2, 20_000))
    result = compare(tally(values[0] + 0.02), tally(values[1]))
    assert result.p < 0.001 and 0 < result.low < 0.02 < result.high


def test_two_halves_are_not_a_pass_and_a_failure():
    halves = tally([1, 1], repeats=2, graded=True).select(np.array([True, False]))
    assert (pass_at_k(halves, 2), pass_all_k(halves, 2), len(flaky(halves))) == (None, None, 0)


@pytest.mark.parametrize("k", [1, 2, 4])
def test_best_and_worst_of_k_average_over_every_draw(k):
    values = [[0.2, 0.9, 0.2, 0.5], [1, 0, 0.3], []]
    for function, extreme in ((best_of_k, max), (worst_of_k, min)):
        draws = [list(map(extreme, combinations(each, k))) for each in values if len(each) >= k]
        assert function(values, k) == pytest.approx(np.mean(list(map(np.mean, draws))))
        assert function(values, 5) is None


def test_best_and_worst_of_k_extend_pass_at_k_and_pass_all_k():
    values, counts = [[1, 0, 0], [1, 1, 0]], tally([1, 2], repeats=3)
    assert best_of_k(values, 2) == pytest.approx(pass_at_k(counts, 2))
    assert worst_of_k(values, 2) == pytest.approx(pass_all_k(counts, 2))


def test_confusion_gives_precision_recall_and_f1_by_class():
    trials = [("cat", "cat")] * 3 + [("cat", "dog"), ("cat", None), ("dog", "dog"), ("dog", "ant")]
    result = confusion(Counter(trials), ["dog", "cat", "eel", "ant"])
    assert [tuple(dict(row).values()) for row in result.classes] == [
        ("dog", [1, 0, 0, 1], 0, 0.5, 0.5, 0.5),
        ("cat", [1, 3, 0, 0], 1, 1.0, 0.6, 0.75),
        ("eel", [0, 0, 0, 0], 0, None, None, None),
        ("ant", [0, 0, 0, 0], 0, 0.0, None, 0.0),
    ]
    assert result.macro_f1 == pytest.approx(1.25 / 3)
    assert confusion(Counter(), []).macro_f1 is None
