"""A judged score, corrected by a person's labels on a random sample (prediction-powered inference).

The corrected score is the judge's mean over all scenarios, plus the mean of the person's value less
the judge's over the sample. Scenarios are each array's last axis, so a simulation can stack draws.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from benchlock.report.statistics.significance import ALPHA
from benchlock.report.statistics.tally import Floats, Ints

# A small sample often shows no error. So it is credited with this many more in each direction.
_PADDING = 1.0
_PADDING_OF_EACH_IN_A_GAP = 0.6


class Sample(NamedTuple):
    """One run's scenarios."""

    judged: Floats
    """The judge's value. NaN where there is no verdict."""
    errors: Floats
    """The person's value less the judge's. NaN outside the sample."""
    skipped: tuple[float, float] = (0, 0)
    """How far down and up the mean error could move, were the skipped answers labelled."""


class Correction(NamedTuple):
    value: Floats
    low: Floats
    high: Floats
    growth: Floats
    """How many times larger a sample would halve the interval. NaN if none could."""


class _Parts(NamedTuple):
    """An estimate, and how far each scenario moves it."""

    value: Floats
    centre: Floats
    by_judge: Floats
    by_labels: Floats
    padding: Floats
    """The variance that the added errors bring."""
    share: Floats
    """Of the scenarios, those in the sample."""
    clusters: Ints


def corrected_score(run: Sample, cluster: Ints) -> Correction:
    return _interval(_parts(run, cluster, _PADDING), cluster, run.skipped, lowest=0)


def corrected_gap(a: Sample, b: Sample, cluster: Ints) -> Correction:
    """On the scenarios that both have a verdict on. Each run is corrected by its own labels."""
    unpaired = np.isnan(a.judged + b.judged)
    one, other = (
        _parts(
            Sample(np.where(unpaired, np.nan, run.judged), np.where(unpaired, np.nan, run.errors)),
            cluster,
            _PADDING_OF_EACH_IN_A_GAP,
        )
        for run in (a, b)
    )
    gap = _Parts(
        value=one.value - other.value,
        centre=one.centre - other.centre,
        by_judge=one.by_judge - other.by_judge,
        by_labels=one.by_labels - other.by_labels,
        padding=one.padding + other.padding,
        share=np.maximum(one.share, other.share),
        clusters=one.clusters,
    )
    skipped = a.skipped[0] + b.skipped[1], a.skipped[1] + b.skipped[0]
    return _interval(gap, cluster, skipped, lowest=-1)


def _parts(run: Sample, cluster: Ints, padding: float) -> _Parts:
    is_judged, is_sampled = ~np.isnan(run.judged), ~np.isnan(run.errors)
    scenarios, sampled = is_judged.sum(-1), is_sampled.sum(-1)
    judged, errors = np.nansum(run.judged, -1) / scenarios, np.nansum(run.errors, -1)
    # A judge may err on a whole cluster at once, so an added error grows with their size.
    sizes = _by_cluster(is_sampled.astype(np.float64), cluster)
    typical = np.sqrt(np.square(sizes).sum(-1) / sampled)
    size = sampled + 2 * padding * typical
    error = errors / size
    return _Parts(
        value=judged + errors / sampled,
        centre=judged + error,
        by_judge=np.nan_to_num(run.judged - judged[..., None]) / scenarios[..., None],
        by_labels=np.nan_to_num(run.errors - error[..., None]) / size[..., None],
        padding=2 * padding * (1 + error**2) * (typical / size) ** 2,
        share=sampled / scenarios,
        clusters=(_by_cluster(is_judged.astype(np.float64), cluster) > 0).sum(-1),
    )


def _interval(
    parts: _Parts, cluster: Ints, skipped: tuple[float, float], lowest: int
) -> Correction:
    # Summed before they are squared, so what the two means, or two runs, share is counted once.
    totals = _by_cluster(parts.by_judge + parts.by_labels, cluster)
    freedom = np.maximum(parts.clusters - 1, 1)
    variance = np.square(totals).sum(-1) * parts.clusters / freedom + parts.padding
    margin = stdtrit(freedom, 1 - ALPHA / 2) * np.sqrt(variance)
    # The sum of the two means can pass an end of the scale, which the truth cannot.
    value, centre = np.clip(parts.value, lowest, 1), np.clip(parts.centre, lowest, 1)
    return Correction(
        value,
        np.clip(centre - margin - skipped[0], lowest, value),
        np.clip(centre + margin + skipped[1], value, 1),
        _growth(parts, variance),
    )


def _growth(parts: _Parts, variance: Floats) -> Floats:
    """A sample 1/x times as large has x times the labels' variance and x² times the padding's.

    Solves for the x that leaves a quarter of the whole.
    """
    labels, padding = np.square(parts.by_labels).sum(-1), parts.padding
    left = np.maximum(labels + padding - 0.75 * variance, 0)
    x = (np.sqrt(labels**2 + 4 * padding * left) - labels) / (2 * padding)
    growth: Floats = 1 / np.where(x >= parts.share, x, np.nan)
    return growth


def _by_cluster(values: Floats, cluster: Ints) -> Floats:
    order = np.argsort(cluster, kind="stable")
    starts = np.flatnonzero(np.diff(cluster[order], prepend=-1))
    totals: Floats = np.add.reduceat(values[..., order], starts, axis=-1)
    return totals
