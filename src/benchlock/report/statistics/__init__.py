"""Scores, intervals and tests, as pure functions of tallies. See docs/reference/statistics.md."""

from benchlock.report.statistics.comparisons import Comparison, compare, holm, tied_groups
from benchlock.report.statistics.intervals import Estimate, estimate, too_small
from benchlock.report.statistics.power import smallest_detectable_gap
from benchlock.report.statistics.significance import ALPHA
from benchlock.report.statistics.tally import (
    Tally,
    best_of_k,
    flaky,
    pass_all_k,
    pass_at_k,
    worst_of_k,
)

__all__ = [
    "ALPHA",
    "Comparison",
    "Estimate",
    "Tally",
    "best_of_k",
    "compare",
    "estimate",
    "flaky",
    "holm",
    "pass_all_k",
    "pass_at_k",
    "smallest_detectable_gap",
    "tied_groups",
    "too_small",
    "worst_of_k",
]
