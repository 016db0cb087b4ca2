"""A run's confusion matrix, with precision, recall and F1 for each class."""

import json
import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchlock.report.outcomes import Outcomes
from benchlock.report.results import (
    Classification,
    ClassScore,
)
from benchlock.store.derived import ANSWERS
from benchlock.store.parquet import rows_of
from benchlock.store.store import Store

_CLASSIFYING = ("exact", "multiple_choice", "regex")
_MOST_CLASSES = 20
# Targets that seldom recur are free answers, not classes.
_FEWEST_PER_CLASS = 3

Answers = Counter[tuple[str, str | None]]
"""How many trials had each target and answer. An answer that is no class is None."""


def classification(store: Store, run: Outcomes) -> Classification | None:
    """None unless each scenario has one target, out of a few that recur."""
    # A plan of the first release keeps the report that it was published with.
    if run.reported.scoring_plan.predates_versions or (targets := _targets(run)) is None:
        return None
    spelling = {target.casefold(): target for target in sorted(targets.values(), reverse=True)}
    scenarios = run.reported.scenarios
    if not 2 <= len(spelling) <= len(scenarios) / _FEWEST_PER_CLASS:
        return None
    positions = np.repeat(np.arange(len(scenarios)), run.reported.repeats)
    trials = run.trials.select(["passed", "cause"]).append_column("answer", _answers(store, run))
    trials = trials.append_column("target", scenarios.column("target").take(positions))
    alike = trials.filter(run.judged).group_by(trials.column_names).aggregate([([], "count_all")])
    counts: Answers = Counter()
    for passed, cause, answer, written, times in rows_of(alike, *trials.column_names, "count_all"):
        target = spelling[targets[written].casefold()]
        # A failure with a cause was cut off, refused or unreadable, whatever it holds.
        given = None if cause else spelling.get(str(json.loads(answer or '""')).casefold())
        counts[target, target if passed else None if given == target else given] += times
    return confusion(counts, sorted(spelling.values()))


def confusion(counts: Answers, classes: Sequence[str]) -> Classification:
    """The macro F1 leaves out a class that is neither a target nor an answer."""
    rows = [_class_score(label, classes, counts) for label in classes]
    scores = [row.f1 for row in rows if row.f1 is not None]
    return Classification(classes=rows, macro_f1=_ratio(math.fsum(scores), len(scores)))


def _class_score(label: str, classes: Sequence[str], counts: Answers) -> ClassScore:
    answers = [counts[label, answer] for answer in classes]
    right, other = counts[label, label], counts[label, None]
    asked, given = sum(answers) + other, sum(counts[target, label] for target in classes)
    return ClassScore(
        label=label,
        answers=answers,
        other=other,
        precision=_ratio(right, given),
        recall=_ratio(right, asked),
        f1=_ratio(2 * right, given + asked),
    )


def _ratio(part: float, whole: int) -> float | None:
    return part / whole if whole else None


def _answers(store: Store, run: Outcomes) -> pa.ChunkedArray:
    """In the order of the run's trials."""
    own = store.read(
        ANSWERS, "run_id", "answer", where=lambda rows: pc.equal(rows["run_id"], run.reported.id)
    )
    return own["answer"]


def _targets(run: Outcomes) -> dict[str, str] | None:
    """Each target's text, by its JSON. None if a case has several, or classes are too many."""
    scorer = run.reported.scoring_plan.scoring.method.scorer
    reads_more = "target_pattern" in scorer.options or scorer.options.get("compare") == "number"
    if scorer.name not in _CLASSIFYING or reads_more:
        return None
    targets, classes = {}, set()
    for written in run.reported.scenarios.column("target").unique().to_pylist():
        target = json.loads(written or "null")
        first, *others = target if isinstance(target, list) and target else [target]
        targets[written] = first.strip() if isinstance(first, str) else json.dumps(first)
        classes.add(targets[written].casefold())
        if others or len(classes) > _MOST_CLASSES:
            return None
    return targets
