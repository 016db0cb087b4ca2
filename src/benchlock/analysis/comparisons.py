"""Paired comparisons of runs."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np

from benchlock.analysis import statistics
from benchlock.analysis.outcomes import Outcomes
from benchlock.analysis.results import SCORED, RunGap, RunResult, named
from benchlock.analysis.statistics import Tally
from benchlock.errors import BenchlockError

_ENOUGH_REPEATS = 3

Pair = tuple[Outcomes, Outcomes]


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
            and not b.reported.is_baseline
            and min(*a.reported.repeats, *b.reported.repeats) < _ENOUGH_REPEATS,
        )
        for (a, b), each in zip(pairs, found, strict=True)
    ]


def _aligned(a: Outcomes, b: Outcomes) -> tuple[Tally, Tally]:
    """Over the first run's scenarios. Those that the second lacks count as unanswered."""
    theirs = b.reported.scenarios.position
    rows = np.array([theirs.get(name, -1) for name in a.reported.scenarios.position])
    passed, answered = (np.append(counts, 0)[rows] for counts in (b.tally.passed, b.tally.answered))
    return a.tally, Tally(passed, answered, a.tally.cluster, b.tally.graded)


def require_score(run: RunResult) -> None:
    if run.status != SCORED:
        raise BenchlockError(
            f"{named(run)} has no score to compare: {run.lost} of its {run.trials} trials are lost "
            f"and {run.pending} pending" + (f"; {run.cause}" if run.cause else "")
        )
