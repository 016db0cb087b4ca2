"""Corrected intervals hold the truth, by seeded simulation. `pytest -s` prints the figures."""

from typing import NamedTuple

import numpy as np
import pytest
from scipy.special import ndtri

from benchlock.report.statistics import Tally, compare, estimate
from benchlock.report.statistics.correction import Sample, corrected_gap, corrected_score
from benchlock.report.statistics.significance import Z

DRAWS, PLAIN_DRAWS = 3000, 100


class World(NamedTuple):
    """Two models. The judge is ten points too lenient on average, and favours the first."""

    scenarios: int = 300
    cluster_size: int = 1
    shared: float = 0.5
    """The part of what makes an answer bad that belongs to its cluster."""
    repeats: int = 1
    truth: tuple[float, float] = (0.6, 0.65)
    false_passes: tuple[float, float] = (0.17, 0.07)
    false_failures: float = 0.02


WORLDS = {
    "plain": World(),
    "clusters": World(cluster_size=10),
    "whole clusters": World(cluster_size=10, shared=0.99),
    "repeats": World(scenarios=60, repeats=4),
    "never too strict": World(false_passes=(0.12, 0.08), false_failures=0),
    "passes nearly all": World(truth=(0.85, 0.9), false_passes=(0.14, 0.06), false_failures=0),
    "seldom wrong": World(false_passes=(0.02, 0.005), false_failures=0),
}


def draw(world, rng, draws=DRAWS):
    """For each model, the person's and the judge's verdicts, by draw, scenario and repeat."""

    def normal(*shape):
        return rng.standard_normal((draws, *shape), np.float32)

    size = world.scenarios
    shared = normal(size // world.cluster_size, 1).repeat(world.cluster_size, 1)
    for truth, lenient in zip(world.truth, world.false_passes, strict=True):
        own = normal(size, world.repeats)
        badness = shared * world.shared**0.5 + own * (1 - world.shared) ** 0.5
        # The judge errs on close calls.
        passed = badness < ndtri(truth)
        is_wrong = (badness > ndtri(truth - world.false_failures)) & (
            badness < ndtri(truth + lenient)
        )
        yield passed, passed ^ is_wrong


def samples(world, verdicts, labels, rng):
    """Both models get the same scenarios, and each has one repeat dealt before any has two."""
    turn = rng.permutation(world.scenarios)[:, None] + world.scenarios * np.arange(world.repeats)
    dealt = turn < labels // 2
    counts = np.where(dealt.any(-1), dealt.sum(-1), np.nan)
    return [
        Sample(judged.mean(-1), ((passed * 1.0 - judged) * dealt).sum(-1) / counts)
        for passed, judged in verdicts
    ]


def plain_coverage(world, verdicts, cluster):
    answered, truths, held = np.full(world.scenarios, world.repeats), world.truth, []
    for number in range(PLAIN_DRAWS):
        a, b = (Tally(judged[number].sum(-1), answered, cluster) for _, judged in verdicts)
        found = zip(
            (estimate(a), estimate(b), compare(a, b)), (*truths, truths[0] - truths[1]), strict=True
        )
        held.append([each.low <= truth <= each.high for each, truth in found])
    return np.mean(held, 0)


@pytest.mark.slow
@pytest.mark.parametrize("name", WORLDS)
def test_corrected_intervals_hold_the_truth_and_are_not_needlessly_wide(name):
    world, rng = WORLDS[name], np.random.default_rng(25)
    verdicts = list(draw(world, rng))
    cluster = np.arange(world.scenarios) // world.cluster_size
    truths = *world.truth, world.truth[0] - world.truth[1]
    plain = plain_coverage(world, verdicts, cluster)
    print(f"\n{name}: plain {plain}")
    assert name == "seldom wrong" or plain[0] < 0.8

    for labels in (50, 100, 400):
        a, b = samples(world, verdicts, labels, rng)
        found = corrected_score(a, cluster), corrected_score(b, cluster)
        found += (corrected_gap(a, b, cluster),)
        held = [
            np.mean((each.low <= truth) & (truth <= each.high))
            for each, truth in zip(found, truths, strict=True)
        ]
        # Against the width that knowing the estimate's true spread would give.
        widths = [np.mean(each.high - each.low) / (2 * Z * each.value.std()) for each in found]
        print(f"  {labels} labels: hold {np.round(held, 3)}, width {np.round(widths, 2)}")
        assert min(held) >= 0.93
        assert max(widths) < (2.2 if name == "seldom wrong" else 1.4)


def test_the_advised_number_of_labels_halves_the_interval():
    world, rng = World(scenarios=3000), np.random.default_rng(25)
    verdicts, cluster = list(draw(world, rng, draws=200)), np.arange(world.scenarios)
    before = corrected_gap(*samples(world, verdicts, 100, rng), cluster)
    advised = round(100 * np.median(before.growth))
    after = corrected_gap(*samples(world, verdicts, advised, rng), cluster)

    assert np.mean(after.high - after.low) / np.mean(before.high - before.low) == pytest.approx(
        0.5, abs=0.04
    )
    few = Sample(np.arange(40) % 2.0, np.where(np.arange(40) < 25, 0.0, np.nan))
    assert np.isnan(corrected_score(few, np.arange(40)).growth)
