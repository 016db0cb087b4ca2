"""Paired comparisons of runs, and the groups that they cannot tell apart."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from itertools import combinations

import numpy as np

from benchlock.analysis import statistics
from benchlock.analysis.outcomes import Outcomes
from benchlock.analysis.results import RunGap
from benchlock.analysis.statistics import Tally

_ENOUGH_REPEATS = 3

Pair = tuple[Outcomes, Outcomes]


def compare_planned(best_first: Sequence[Outcomes]) -> tuple[list[RunGap], dict[str, str]]:
    """Models within each condition are one family of tests, and conditions are another."""
    by_condition: defaultdict[str, list[Outcomes]] = defaultdict(list)
    for run in best_first:
        by_condition[run.reported.condition].append(run)
    gaps: list[RunGap] = []
    groups: dict[str, str] = {}
    for runs in by_condition.values():
        family = compare_family(list(combinations(runs, 2)))
        apart = [(gap.a, gap.b) for gap in family if is_significant(gap)]
        groups |= statistics.tied_groups([run.reported.id for run in runs], apart) if family else {}
        gaps += family
    conditions = [
        (a, b) for a, b in combinations(best_first, 2) if a.reported.model == b.reported.model
    ]
    return gaps + compare_family(conditions), groups


def is_significant(gap: RunGap) -> bool:
    return gap.p_holm is not None and gap.p_holm <= statistics.ALPHA


def compare_family(pairs: Sequence[Pair]) -> list[RunGap]:
    found = [statistics.compare(*_aligned(a, b)) for a, b in pairs]
    adjusted = iter(statistics.holm([each.p for each in found if each.p is not None]))
    return [
        RunGap(
            a=a.reported.id,
            b=b.reported.id,
            **asdict(each),
            p_holm=None if each.p is None else next(adjusted),
            unplanned=bool(a.reported.why_unplanned or b.reported.why_unplanned),
            few_repeats=a.reported.condition != b.reported.condition
            and min(*a.reported.repeats, *b.reported.repeats) < _ENOUGH_REPEATS,
        )
        for (a, b), each in zip(pairs, found, strict=True)
    ]


def _aligned(a: Outcomes, b: Outcomes) -> tuple[Tally, Tally]:
    """Over the first run's scenarios. Those that the second lacks count as unanswered."""
    theirs = b.reported.scenarios.position
    rows = np.array([theirs.get(name, -1) for name in a.reported.scenarios.position])
    passed, answered = (np.append(counts, 0)[rows] for counts in (b.tally.passed, b.tally.answered))
    return a.tally, Tally(passed, answered, a.tally.cluster)
