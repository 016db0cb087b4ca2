"""Scores, intervals and tests, as pure functions of counts. See docs/statistics.md."""

from benchlock.statistics.comparisons import Comparison, compare
from benchlock.statistics.intervals import Estimate, estimate, too_small
from benchlock.statistics.power import smallest_detectable_gap
from benchlock.statistics.ranking import holm, tied_groups
from benchlock.statistics.repeats import flaky, pass_all_k, pass_at_k
from benchlock.statistics.significance import ALPHA
from benchlock.statistics.tally import Tally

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
