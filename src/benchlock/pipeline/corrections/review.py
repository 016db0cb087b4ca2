"""Finding the labels most likely to be wrong: models seldom agree on a mistake."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import pyarrow as pa

from benchlock.core.errors import BenchlockError
from benchlock.core.hashing import canonical_json
from benchlock.core.reply import TrialKey
from benchlock.core.scenario import Scenario
from benchlock.core.wording import listed
from benchlock.pipeline.rebuild import derived
from benchlock.scorers.grading import is_about_form
from benchlock.store.derived import ANSWERS, VERDICTS
from benchlock.store.parquet import joining
from benchlock.store.snapshot import Snapshot
from benchlock.store.store import Store

Objection = tuple[str, str | None, str | None]
"""A failing check's name, what it expected, and what the model gave."""

# The judged trials of these runs, on every scenario where one of them failed a check.
_DOUBTED = """
    WITH objected AS (
        SELECT run_id, scenario_id, repeat, list(row(name, expected, actual)) AS objections
        FROM failed JOIN runs USING (run_id) GROUP BY ALL
    )
    SELECT run_id, scenario_id, repeat, passed, answer, objections
    FROM verdicts
    JOIN runs USING (run_id)
    JOIN answers USING (run_id, scenario_id, repeat)
    LEFT JOIN objected USING (run_id, scenario_id, repeat)
    WHERE passed IS NOT NULL AND scenario_id IN (SELECT scenario_id FROM objected)
"""
_SHOWN_OBJECTIONS = 4
_SHOWN_CHARACTERS = 200
_FIRST_LINES, _LAST_LINES = 2, 12


@dataclass
class Suspect:
    """Trials on one scenario, by model. A model has one vote, shared among its trials."""

    scenario: Scenario
    judged: Counter[str] = field(default_factory=Counter)
    failed: Counter[str] = field(default_factory=Counter)
    objections: defaultdict[Objection, Counter[str]] = field(
        default_factory=lambda: defaultdict(Counter)
    )

    def votes(self, trials: Mapping[str, int]) -> Fraction:
        return sum((Fraction(n, self.judged[model]) for model, n in trials.items()), Fraction())

    @property
    def doubt(self) -> tuple[Fraction, Fraction, int]:
        agreeing = max(map(self.votes, self.objections.values()), default=Fraction())
        return agreeing, self.votes(self.failed), -len(self.judged)

    @property
    def most_fail(self) -> bool:
        return 2 * self.votes(self.failed) > len(self.judged)


def review(store: Store) -> list[Suspect]:
    """The scenarios that most models fail, the most doubtful first."""
    snapshot, _ = derived(store)
    plan = snapshot.plan
    # Runs of other scenarios, or under other labels, say nothing about these.
    models = {
        each.id: each.model
        for each in snapshot.reported_runs
        if plan
        and each.run
        and not (each.is_baseline or each.is_reference)
        and (each.scoring_plan.scenarios_name, each.scoring_plan.scoring.method)
        == (plan.scenarios_name, plan.scoring.method)
    }
    if plan is None or not models:
        raise BenchlockError(f"no model has run {store.experiment} yet: use `benchlock run` first")
    trials = list(_doubted_trials(snapshot, models))
    doubted = {key.scenario_id for key, *_ in trials}
    suspects = {each.id: Suspect(each) for each in store.scenarios(plan) if each.id in doubted}
    for key, passed, answer, failing in trials:
        if not any(is_about_form(name, wanted) for name, wanted, _ in failing):
            model, suspect = models[key.run_id], suspects[key.scenario_id]
            suspect.judged[model] += 1
            suspect.failed.update([model] * (not passed))
            if suspect.scenario.continuations:
                # The choice comes first, and then likelihoods that no two models share.
                failing = [(n, e, a and a.partition("\n")[0]) for n, e, a in failing]
            # A scorer that returns a bare bool states no actual value, so the answer stands in.
            for each in {(n, e, answer if e is None and a is None else a) for n, e, a in failing}:
                suspect.objections[each][model] += 1
    most_fail = (suspect for suspect in suspects.values() if suspect.most_fail)
    return sorted(most_fail, key=lambda suspect: suspect.doubt, reverse=True)


def _doubted_trials(
    snapshot: Snapshot, run_ids: Collection[str]
) -> Iterator[tuple[TrialKey, bool, str | None, list[Objection]]]:
    """Each with its verdict, its parsed answer and its failing checks. None is withheld."""
    store = snapshot.store
    with joining(
        runs=pa.table({"run_id": list(run_ids)}),
        verdicts=store.read(VERDICTS, *TrialKey._fields, "passed"),
        answers=store.read(ANSWERS, *TrialKey._fields, "answer"),
        failed=store.failed_checks(*TrialKey._fields, "name", "expected", "actual"),
    ) as database:
        rows = database.sql(_DOUBTED).fetchall()
    for run_id, scenario_id, repeat, passed, answer, objections in rows:
        if (key := TrialKey(run_id, scenario_id, repeat)) not in snapshot.history.withheld:
            yield key, passed, answer, objections or []


def evidence(suspect: Suspect) -> Iterator[str]:
    """Lines for a reader who must decide between the label and the models."""
    scenario = suspect.scenario
    yield f"{scenario.id}: failed by {len(suspect.failed)} of {len(suspect.judged)} model(s)"
    ranked = sorted(
        suspect.objections.items(), key=lambda each: (-suspect.votes(each[1]), str(each[0]))
    )
    for (name, expected, actual), trials in ranked[:_SHOWN_OBJECTIONS]:
        who = [
            model + f" ({count} of {suspect.judged[model]})" * (suspect.judged[model] > 1)
            for model, count in sorted(trials.items())
        ]
        wanted = f"expected {_clipped(expected)}; " * (expected is not None)
        yield f"  {name}: {wanted}got {_clipped(actual)} from {listed(who, 8)}"
    if passing := sorted(suspect.judged - suspect.failed):
        yield f"  passed by: {listed(passing, 8)}"
    if scenario.target is not None:
        yield f"  label: {_clipped(canonical_json(scenario.target))}"
    lines = scenario.prompt.splitlines()
    if (left_out := len(lines) - _FIRST_LINES - _LAST_LINES) > 1:
        lines[_FIRST_LINES:-_LAST_LINES] = [f"[{left_out} more lines]"]
    yield from (f"  > {_clipped(line)}" for line in lines)


def _clipped(value: Any) -> str:
    text = "nothing" if value is None else " ".join(str(value).splitlines())
    return text[:_SHOWN_CHARACTERS] + "..." * (len(text) > _SHOWN_CHARACTERS)
