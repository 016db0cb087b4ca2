"""Scores, intervals and tests, as pure functions of counts. See docs/statistics.md."""

from benchlock.analysis.statistics.comparisons import Comparison, compare
from benchlock.analysis.statistics.intervals import Estimate, estimate, too_small
from benchlock.analysis.statistics.power import smallest_detectable_gap
from benchlock.analysis.statistics.ranking import holm, tied_groups
from benchlock.analysis.statistics.repeats import flaky, pass_all_k, pass_at_k
from benchlock.analysis.statistics.significance import ALPHA
from benchlock.analysis.statistics.tally import Tally

__all__ = [
    "ALPHA",
    "Comparison",
    "Estimate",
    "Tally",
    "compare",
    "estimate",
    "flaky",
    "holm",
    "pass_all_k",
    "pass_at_k",
    "smallest_detectable_gap",
    "tied_groups",
    "too_small",
]
