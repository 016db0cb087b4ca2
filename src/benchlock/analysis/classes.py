"""A run read as a classifier, where the suite's targets are a few classes."""

import json

import pyarrow.compute as pc

from benchlock.analysis import statistics
from benchlock.analysis.outcomes import Outcomes
from benchlock.analysis.results import Classification, ClassScore
from benchlock.store.derived import ANSWERS, TrialKey
from benchlock.store.parquet import rows_of
from benchlock.store.store import Store

_CLASSIFYING = ("exact", "multiple_choice", "regex")
_MOST_CLASSES = 20
# Targets that seldom recur are the answers to questions, and no classes.
_FEWEST_PER_CLASS = 3


def classification(store: Store, run: Outcomes) -> Classification | None:
    """None unless each scenario has one target, out of a few that recur."""
    # A plan of format 1 keeps the report that it was published with.
    if run.reported.scoring_plan.oldest_format == 1 or (targets := _targets(run)) is None:
        return None
    spelling = {target.casefold(): target for target in sorted(set(targets), reverse=True)}
    if not 2 <= len(spelling) <= min(_MOST_CLASSES, len(targets) / _FEWEST_PER_CLASS):
        return None
    position, answers, pairs = run.reported.scenarios.position, _answers(store, run), []
    judged = run.trials.filter(run.judged)
    for name, repeat, passed, cause in rows_of(judged, "scenario_id", "repeat", "passed", "cause"):
        target = spelling[targets[position[name]].casefold()]
        # A failure with a cause was cut off, refused or unreadable, whatever it holds.
        given = None if cause else spelling.get(answers.get((name, repeat), "").casefold())
        pairs.append((target, target if passed else None if given == target else given))
    found = statistics.confusion(pairs, sorted(spelling.values()))
    classes = [
        ClassScore(
            label=row.label,
            answers=list(row.answers),
            other=row.unreadable,
            precision=row.precision,
            recall=row.recall,
            f1=row.f1,
        )
        for row in found.rows
    ]
    return Classification(classes=classes, macro_f1=found.macro_f1)


def _answers(store: Store, run: Outcomes) -> dict[tuple[str, int], str]:
    columns = (*TrialKey._fields, "answer")
    own = store.read(
        ANSWERS, *columns, where=lambda rows: pc.equal(rows["run_id"], run.reported.id)
    )
    rows = rows_of(own, *columns[1:])
    return {(name, repeat): str(json.loads(answer)) for name, repeat, answer in rows if answer}


def _targets(run: Outcomes) -> list[str] | None:
    scorer = run.reported.scoring_plan.scoring.method.scorer
    reads_more = "target_pattern" in scorer.options or scorer.options.get("compare") == "number"
    if scorer.name not in _CLASSIFYING or reads_more:
        return None
    targets = []
    for [written] in rows_of(run.reported.scenarios.table, "target"):
        target = json.loads(written or "null")
        first, *others = target if isinstance(target, list) and target else [target]
        if others:
            return None
        targets.append(first.strip() if isinstance(first, str) else json.dumps(first))
    return targets
