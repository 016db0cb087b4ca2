"""Scores, intervals and tests, as pure functions of tallies. See docs/statistics.md."""

from benchlock.analysis.statistics.classification import ClassRow, Confusion, confusion
from benchlock.analysis.statistics.comparisons import Comparison, compare
from benchlock.analysis.statistics.intervals import Estimate, estimate, too_small
from benchlock.analysis.statistics.power import smallest_detectable_gap
from benchlock.analysis.statistics.ranking import holm, tied_groups
from benchlock.analysis.statistics.repeats import (
    best_of_k,
    flaky,
    pass_all_k,
    pass_at_k,
    worst_of_k,
)
from benchlock.analysis.statistics.significance import ALPHA
from benchlock.analysis.statistics.tally import Tally

__all__ = [
    "ALPHA",
    "ClassRow",
    "Comparison",
    "Confusion",
    "Estimate",
    "Tally",
    "best_of_k",
    "compare",
    "confusion",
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
