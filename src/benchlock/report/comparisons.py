"""Paired comparisons of runs."""

from collections.abc import Sequence
from dataclasses import asdict, replace

import numpy as np

from benchlock.core.errors import BenchlockError
from benchlock.report import statistics
from benchlock.report.outcomes import Outcomes
from benchlock.report.results import SCORED, RunGap, RunResult
from benchlock.report.statistics import Tally

_ENOUGH_REPEATS = 3

Pair = tuple[Outcomes, Outcomes]


def is_significant(gap: RunGap) -> bool:
    return gap.p_holm is not None and gap.p_holm <= statistics.ALPHA


def is_worse(gap: RunGap) -> bool:
    return is_significant(gap) and (gap.difference or 0) < 0


def is_tie_after_holm(gap: RunGap) -> bool:
    """A pair that would pass a test of its own can fail once the other pairs are counted."""
    return not is_significant(gap) and gap.p is not None and gap.p <= statistics.ALPHA


def compare_family(pairs: Sequence[Pair]) -> list[RunGap]:
    return adjusted([compare_pair(*pair) for pair in pairs])


def compare_pair(a: Outcomes, b: Outcomes) -> RunGap:
    """It lacks `p_holm`, which depends on the rest of its family."""
    tallies = _aligned(a, b)
    found = statistics.compare(*tallies)
    is_tie = found.p is not None and found.p > statistics.ALPHA
    return RunGap(
        a=a.reported.id,
        b=b.reported.id,
        **asdict(found),
        clusters=_deciding_clusters(*tallies) if is_tie else None,
        p_holm=None,
        unplanned=bool(a.reported.why_unplanned or b.reported.why_unplanned),
        few_repeats=a.reported.condition != b.reported.condition
        and not b.reported.is_baseline
        and min(*a.reported.repeats, *b.reported.repeats) < _ENOUGH_REPEATS,
    )


def _deciding_clusters(a: Tally, b: Tally) -> int | None:
    """In how many clusters the two differ, if scenarios that stood alone would show a gap."""
    if a.cluster.max() + 1 == len(a.cluster):
        return None
    alone = np.arange(len(a.cluster))
    p = statistics.compare(replace(a, cluster=alone), replace(b, cluster=alone)).p
    if p is None or p > statistics.ALPHA:
        return None
    differs = ~np.isclose(a.passed * b.answered, b.passed * a.answered)
    return len(np.unique(a.cluster[differs]))


def adjusted(family: Sequence[RunGap]) -> list[RunGap]:
    holm = iter(statistics.holm([gap.p for gap in family if gap.p is not None]))
    return [
        gap if gap.p is None else gap.model_copy(update={"p_holm": next(holm)}) for gap in family
    ]


def _aligned(a: Outcomes, b: Outcomes) -> tuple[Tally, Tally]:
    """Over the first run's scenarios. Those that the second lacks count as unanswered."""
    if a.reported.scenarios is b.reported.scenarios:
        return a.tally, b.tally
    theirs = b.reported.scenarios.position
    rows = np.array([theirs.get(name, -1) for name in a.reported.scenarios.position])
    passed, answered = (np.append(counts, 0)[rows] for counts in (b.tally.passed, b.tally.answered))
    return a.tally, Tally(passed, answered, a.tally.cluster, b.tally.graded)


def require_score(run: RunResult) -> None:
    if run.status != SCORED:
        raise BenchlockError(
            f"{run.label} has no score to compare: {run.lost} of its {run.trials} trials are lost "
            f"and {run.pending} pending" + (f"; {run.causes or run.cause}" if run.cause else "")
        )
