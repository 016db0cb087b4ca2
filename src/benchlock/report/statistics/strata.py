"""The interval of a weighted mean over strata, which are a battery's suites or a group's tasks."""

import math

import numpy as np

from benchlock.report.statistics.significance import Z
from benchlock.report.statistics.tally import Floats, Ints, Tally


def stratified_interval(
    tally: Tally, values: Floats, lowest: int, padding: float
) -> tuple[float, float]:
    """The centre and the margin, for a value on each row of a tally that has no unanswered one.

    As in `padded_interval`, `padding` clusters are added at each end of the scale. The strata
    share them by how much each can move the mean, so a small suite of high weight gets most.
    """
    assert tally.strata
    _, stratum = np.unique(tally.strata.codes, return_inverse=True)
    weights = np.bincount(stratum, tally.weights())
    sizes, totals = np.bincount(tally.cluster), np.bincount(tally.cluster, values)
    home = np.empty(len(sizes), np.int64)
    home[tally.cluster] = stratum

    def summed(of_clusters: Floats | Ints) -> Floats:
        return np.bincount(home, of_clusters, len(weights)).astype(np.float64)

    rows = summed(sizes)
    typical = summed(sizes**2) / rows
    sway = weights**2 * typical / rows
    added = padding * sway / sway.sum()
    padded_rows = rows + 2 * added * typical
    means = (summed(totals) + added * typical * (1 + lowest)) / padded_rows
    centre = float(weights @ means)

    # A cluster pulls its stratum's mean towards itself, so its residual understates its variance.
    # One that is alone in its stratum shows none, and is held against the whole mean as well.
    is_alone = sizes == rows[home]
    pull = np.where(is_alone, 0, sizes / padded_rows[home])
    squares = (totals - sizes * means[home]) ** 2 / (1 - pull)
    squares = np.maximum(squares, is_alone * (totals - sizes * centre) ** 2)
    spread = summed(squares) + added * typical**2 * ((1 - means) ** 2 + (lowest - means) ** 2)
    return centre, Z * math.sqrt(float((weights / padded_rows) ** 2 @ spread))
