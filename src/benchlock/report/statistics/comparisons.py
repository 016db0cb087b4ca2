"""Two runs compared scenario by scenario, and a leaderboard that claims no more than its tests."""

import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from string import ascii_letters
from typing import TypeVar

import numpy as np

from benchlock.report.statistics.intervals import padded_interval
from benchlock.report.statistics.significance import ALPHA, ROUNDING, Z, in_whole_steps, sign_flip
from benchlock.report.statistics.strata import stratified_interval
from benchlock.report.statistics.tally import Floats, Tally

Name = TypeVar("Name", bound=Hashable)


@dataclass(frozen=True, slots=True)
class Comparison:
    difference: float | None
    """The first run's score less the second's, on the scenarios that both answered."""
    low: float | None
    high: float | None
    p: float | None
    wins: int
    """Scenarios where the first run has the higher pass rate or value."""
    losses: int
    scenarios: int
    reason: str | None = None
    """Why there is no interval and no test."""
    method: str | None = None
    """The test: `mcnemar` and `sign-flip` are exact, and `sign-flip-normal` is not."""


def compare(a: Tally, b: Tally) -> Comparison:
    """Compare two tallies of the same scenarios, in the same order."""
    if not np.array_equal(a.cluster, b.cluster):
        raise ValueError("tallies to compare must hold the same scenarios in the same clusters")
    both = (a.answered > 0) & (b.answered > 0)
    if not both.any():
        return Comparison(None, None, None, None, 0, 0, 0, "no scenario that both runs answered")

    a, b = a.select(both), b.select(both)
    gaps = a.passed / a.answered - b.passed / b.answered
    graded = a.graded or b.graded
    # The same values, added in another order, are no win.
    gaps[np.abs(gaps) < ROUNDING] = 0
    difference = a.mean(gaps)
    counts = int((gaps > 0).sum()), int((gaps < 0).sum()), len(gaps)
    sizes = np.bincount(a.cluster)
    if len(sizes) == 1:
        return Comparison(difference, None, None, None, *counts, "only one cluster")

    denominator = math.lcm(*np.union1d(a.answered, b.answered).tolist())
    if a.strata:
        found = _stratified(a, gaps, denominator)
        return Comparison(difference, *found, *counts, method="sign-flip-stratified")

    totals = np.bincount(a.cluster, weights=gaps).astype(np.float64)
    if graded:
        p, exact = sign_flip(in_whole_steps(totals, denominator), 1)
    else:
        p, exact = sign_flip(totals, denominator)
    # Bonett and Price's interval: each run is credited with one more cluster won.
    low, high = padded_interval(totals, sizes, lowest=-1, padding=1)
    if p > ALPHA:
        # The interval is approximate. It must not claim a gap that the test cannot find.
        low, high = min(low, 0.0), max(high, 0.0)

    if not graded and denominator == 1 and len(sizes) == len(gaps):
        method = "mcnemar"
    else:
        method = "sign-flip" if exact else "sign-flip-normal"
    return Comparison(difference, low, high, p, *counts, method=method)


def _stratified(tally: Tally, gaps: Floats, denominator: int) -> tuple[float, float, float]:
    """The interval's ends, and p."""
    weights = tally.weights()
    assert weights is not None
    totals = np.bincount(tally.cluster, gaps * weights / weights.max()).astype(np.float64)
    p, _ = sign_flip(in_whole_steps(totals, denominator), 1)
    centre, margin = stratified_interval(tally, gaps, lowest=-1, padding=1)
    # Flipping signs tests that the runs are alike on every suite. Their means can also be equal
    # because gaps cancel, and a small suite may not show its own. The interval allows for that.
    p = max(p, math.erfc(Z * abs(centre) / margin / math.sqrt(2)))
    reached = (tally.mean(gaps), *[0.0] * (p > ALPHA))
    return max(-1.0, min(centre - margin, *reached)), min(1.0, max(centre + margin, *reached)), p


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's adjusted p-values, in the order given."""
    raw = np.asarray(p_values, dtype=np.float64)
    order = np.argsort(raw)
    adjusted = np.empty_like(raw)
    adjusted[order] = np.maximum.accumulate(raw[order] * np.arange(len(raw), 0, -1))
    return [min(1.0, float(p)) for p in adjusted]


def tied_groups(
    names_best_first: Sequence[Name], distinguishable_pairs: Iterable[tuple[Name, Name]]
) -> dict[Name, str]:
    """Letters for each run. Two runs share a letter exactly when they cannot be told apart."""
    ties = {name: set(names_best_first) for name in names_best_first}
    for one, other in distinguishable_pairs:
        ties[one].discard(other)
        ties[other].discard(one)

    groups: list[set[Name]] = []
    for name in names_best_first:
        # A run is tied with itself, which gives a letter to one that stands alone.
        unlettered = ties[name].difference(*(group for group in groups if name in group))
        while unlettered:
            group = {name}
            for other in sorted(names_best_first, key=lambda run: run not in unlettered):
                if group <= ties[other]:
                    group.add(other)
            groups.append(group)
            unlettered -= group
    return {
        name: "".join(_letter(index) for index, group in enumerate(groups) if name in group)
        for name in names_best_first
    }


def _letter(index: int) -> str:
    lap, position = divmod(index, len(ascii_letters))
    return f"{ascii_letters[position]}{lap or ''}"
