"""Finding the labels most likely to be wrong: models seldom agree on a mistake."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import pyarrow.compute as pc

from benchlock.core.scenario import Scenario
from benchlock.errors import BenchlockError
from benchlock.pipeline.rebuild import derived
from benchlock.scorers.grading import is_about_form
from benchlock.store.derived import ANSWERS, CHECKS, VERDICTS
from benchlock.store.hashing import canonical_json
from benchlock.store.parquet import rows_of
from benchlock.store.snapshot import Snapshot
from benchlock.store.store import Store
from benchlock.wording import listed

Trial = tuple[str, str, int]
Objection = tuple[str, str | None, str | None]
"""A failing check's name, what it expected, and what the model gave."""

_KEY = ("run_id", "scenario_id", "repeat")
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
        and not each.is_baseline
        and (each.scoring_plan.scenarios_name, each.scoring_plan.scoring.method)
        == (plan.scenarios_name, plan.scoring.method)
    }
    if plan is None or not models:
        raise BenchlockError(f"no model has run {store.experiment} yet: use `benchlock run` first")
    objections = _objections(store)
    doubted = dict.fromkeys(name for run_id, name, _ in objections if run_id in models)
    suspects = {each.id: Suspect(each) for each in store.scenarios(plan) if each.id in doubted}
    for trial, passed, answer in _verdicts(snapshot):
        failing = objections.get(trial, [])
        is_evidence = not any(is_about_form(*each[:2], plan.has_agents) for each in failing)
        if is_evidence and (model := models.get(trial[0])) and (suspect := suspects.get(trial[1])):
            suspect.judged[model] += 1
            suspect.failed.update([model] * (not passed))
            # A scorer that returns a bare bool states neither, so the answer itself is compared.
            for each in {(n, e, answer if e is None and a is None else a) for n, e, a in failing}:
                suspect.objections[each][model] += 1
    most_fail = (suspect for suspect in suspects.values() if suspect.most_fail)
    return sorted(most_fail, key=lambda suspect: suspect.doubt, reverse=True)


def _objections(store: Store) -> dict[Trial, list[Objection]]:
    found: defaultdict[Trial, list[Objection]] = defaultdict(list)
    for batch in CHECKS.batches(store.table(CHECKS)):
        for row in rows_of(
            batch.filter(pc.invert(batch["passed"])), *_KEY, "name", "expected", "actual"
        ):
            found[row[:3]].append(row[3:])
    return found


def _verdicts(snapshot: Snapshot) -> Iterator[tuple[Trial, bool, str | None]]:
    """Of the trials that were judged and can still be read, with the parsed answer."""
    store = snapshot.store
    answers = (
        row for each in ANSWERS.batches(store.table(ANSWERS)) for row in rows_of(each, "answer")
    )
    verdicts = (
        row
        for each in VERDICTS.batches(store.table(VERDICTS))
        for row in rows_of(each, *_KEY, "passed")
    )
    for row, (answer,) in zip(verdicts, answers, strict=True):
        if row[3] is not None and row[:3] not in snapshot.history.withheld:
            yield row[:3], row[3], answer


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
