"""The random sample that people label: a fixed order of a run's trials, and what the judge saw.

The order rests on the scenarios alone. So every model is dealt the same scenarios, a larger
sample holds a smaller one, a fork keeps the order, and nobody can choose among samples.
"""

import json
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc

from benchlock.core.hashing import canonical_json, digest, short
from benchlock.core.reply import Reply
from benchlock.core.scenario import Scenario
from benchlock.core.verdict import Verdict
from benchlock.report.changes import are_numbered
from benchlock.report.outcomes import Outcomes
from benchlock.report.statistics.tally import Floats, Ints
from benchlock.scorers.guarded import GuardedGrader
from benchlock.scorers.observers.opinion import Opinion, grade_of, value_of
from benchlock.scorers.observers.probe import Missing
from benchlock.store.derived import ANSWERS, DIAGNOSTIC, as_replies
from benchlock.store.plan import Component, Method, in_suite, own_name, suite_of
from benchlock.store.scenarios import Scenarios
from benchlock.store.snapshot import Snapshot

_FIRST_CHUNK = 64


@dataclass(frozen=True)
class Item:
    """One answer under one rubric, as the judge was asked about it."""

    opinion: Opinion
    key: str
    """That of the judge's finding."""
    finding: Mapping[str, Any]

    @cached_property
    def id(self) -> str:
        """Of what a person is shown, so it says nothing of the model, the judge or the verdict."""
        return short(digest([self.opinion.material, self.opinion.rubric, self.opinion.scale]))

    @property
    def judged(self) -> float:
        """The judge's verdict, on the scale of a label."""
        scale = self.opinion.scale
        return value_of(self.finding["grade"], scale) if scale else float(self.finding["pass"])

    def finding_for(self, value: float) -> dict[str, Any]:
        """What the judge would have said, had it agreed with this label."""
        # A person gives no score beside the verdict, so where they agree the judge's stands.
        if value == self.judged:
            return dict(self.finding)
        if scale := self.opinion.scale:
            return {"reason": "", "grade": grade_of(value, scale)}
        return {"reason": "", "pass": value == 1} | (
            {"score": value} if self.opinion.scored else {}
        )


class Drawn(NamedTuple):
    """A trial of the sample."""

    place: int
    """Among its run's trials."""
    reply: Reply
    scenario: Scenario
    items: list[Item] | None
    """Empty if the judge had no part in its verdict, and None if its answer is withheld."""


def judged_readings(method: Method) -> dict[str | None, Component]:
    """The scores and diagnostics that ask a judge, named as in `Method.observed_readings`."""
    if method.suites:
        return {
            in_suite(suite, name or ""): scorer
            for suite, member in method.suites.items()
            for name, scorer in judged_readings(member.method).items()
        }
    every: dict[str | None, Component] = {None: method.scorer}
    every.update(method.diagnostics.items())
    return {name: scorer for name, scorer in every.items() if scorer.judge}


def is_score(method: Method, reading: str | None) -> bool:
    return reading is None or (bool(method.suites) and not own_name(reading))


def why_not_labelled(method: Method, reading: str | None) -> str | None:
    if judged_readings(method)[reading].against:
        return "`preference` cannot be labelled, as its judge compares two answers"
    if is_score(method, reading) and method.of(reading or "").vote:
        return "a score by `vote` cannot be labelled, as no one answer makes it"
    return None


class Deck:
    """One run's trials under one judged reading, in the order in which they are dealt."""

    def __init__(self, snapshot: Snapshot, run: Outcomes, reading: str | None) -> None:
        self.run, self.reading = run, reading
        self._snapshot, self._method = snapshot, run.reported.scoring_plan.scoring.method
        self._grader = GuardedGrader(self._method)
        self._ids = list(run.reported.scenarios.position)
        self.rows: Ints = np.repeat(np.arange(len(self._ids)), run.reported.repeats)
        """For each trial, its scenario's row."""
        self.values = self._values()
        """For each trial, its judged value, or NaN."""

    def __iter__(self) -> Iterator[Drawn]:
        return self._drawn(self._order)

    def after(self, count: int, scenario_ids: Collection[str]) -> Iterator[Drawn]:
        """The trials of these scenarios, but for the first `count` of the whole order."""
        rest = self._order[count:]
        return self._drawn([at for at in rest if self._ids[self.rows[at]] in scenario_ids])

    def _drawn(self, order: list[int]) -> Iterator[Drawn]:
        """Lazily, since a sample is mostly a small part of a run."""
        reported = self.run.reported
        answers = self._snapshot.store.read(
            ANSWERS, *Reply._fields, where=lambda rows: pc.equal(rows["run_id"], reported.id)
        )
        size = _FIRST_CHUNK
        while places := order[:size]:
            replies = list(as_replies(answers.take(places)))
            trials = list(
                zip(replies, reported.pick([each.scenario_id for each in replies]), strict=True)
            )
            for place, trial, items in zip(places, trials, self._items(trials), strict=True):
                yield Drawn(place, *trial, items)
            order, size = order[size:], 2 * size

    def rescored(self, trials: Sequence[tuple[Drawn, Sequence[float]]]) -> list[float | None]:
        """Each trial's value, had the judge given its items these labels."""
        changed = []
        for drawn, labels in trials:
            entries = json.loads(drawn.reply.observed or "{}")
            for item, value in zip(drawn.items or (), labels, strict=True):
                entries[item.key] = {"finding": item.finding_for(value)}
            changed.append((drawn.reply._replace(observed=canonical_json(entries)), drawn.scenario))
        verdicts = self._grader.judge(changed, self.reading)
        return [each.score if isinstance(each, Verdict) else None for each in verdicts]

    def _values(self) -> Floats:
        run, values = self.run, np.full(len(self.rows), np.nan)
        if not is_score(self._method, self.reading):
            if found := run.readings[DIAGNOSTIC].get(self.reading or ""):
                values[found.trials] = found.values
            return values
        suite = self.reading and suite_of(self.reading)
        is_own = np.array([not suite or suite_of(name) == suite for name in self._ids])
        return np.where(run.judged & is_own[self.rows], run.values, values)

    @cached_property
    def _order(self) -> list[int]:
        """Every scenario has one repeat dealt before any has two."""
        turns, counts = [], np.zeros(len(self._ids), np.int64)
        names = _lasting_names(self._snapshot.store.scenarios(self.run.reported.scoring_plan))
        lots = [names[each] for each in self._ids]
        places = np.flatnonzero(~np.isnan(self.values))
        repeats = (places - self.run.first_trials[self.rows[places]]).tolist()
        trials = zip(places.tolist(), self.rows[places].tolist(), repeats, strict=True)
        for place, row, _ in sorted(trials, key=lambda each: _lot(lots[each[1]], each[2])):
            turns.append((int(counts[row]), _lot(lots[row]), place))
            counts[row] += 1
        return [place for *_, place in sorted(turns)]

    def _items(self, trials: Sequence[tuple[Reply, Scenario]]) -> list[list[Item] | None]:
        """A scorer that is given no finding says which it needs, and may then ask for more."""
        withheld = self._snapshot.history.withheld
        items: list[list[Item] | None] = [
            None if each.key in withheld else [] for each, _ in trials
        ]
        given: dict[int, dict[str, Any]] = {
            at: {} for at, own in enumerate(items) if own is not None
        }
        while given:
            asked = [
                (trials[at][0]._replace(observed=canonical_json(entries)), trials[at][1])
                for at, entries in given.items()
            ]
            for at, verdict in zip(
                list(given), self._grader.judge(asked, self.reading), strict=True
            ):
                recorded, entries = json.loads(trials[at][0].observed or "{}"), given.pop(at)
                for probe in verdict.probes if isinstance(verdict, Missing) else ():
                    key = probe.key(self._method)
                    if key not in entries and "finding" in recorded.get(key, ()):
                        entries[key], given[at] = recorded[key], entries
                        if isinstance(probe, Opinion):
                            items[at] = [
                                *(items[at] or ()),
                                Item(probe, key, entries[key]["finding"]),
                            ]
        return items


def _lasting_names(scenarios: Scenarios) -> dict[str, str]:
    """By id. A row's number shifts when a case is inserted, so such a case goes by its prompt."""
    if not are_numbered(scenarios):
        return {name: name for name in scenarios.position}
    seen, names = Counter[str](), {}
    for scenario in scenarios:
        prompt = digest(scenario.prompt)
        names[scenario.id] = f"{prompt}.{seen[prompt]}"
        seen[prompt] += 1
    return names


def _lot(*names: str | int) -> str:
    return digest(["labels", *names])
