"""Dealing judged answers to a person, and keeping what they say of them."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, zip_longest
from typing import NamedTuple

from benchlock.core.errors import BenchlockError
from benchlock.core.reply import TrialKey
from benchlock.core.wording import listed
from benchlock.report.labels import decks_of
from benchlock.report.outcomes import read_outcomes
from benchlock.report.results import Results
from benchlock.report.sample import (
    Deck,
    Item,
    is_score,
    judged_readings,
    why_not_labelled,
)
from benchlock.scorers.observers.opinion import value_of
from benchlock.scorers.steps import Turns
from benchlock.store.labels import Label, LabelFile, values_by_item
from benchlock.store.plan import Method
from benchlock.store.runs import PLANNED, timestamp
from benchlock.store.snapshot import Snapshot, find_run

USUAL_SAMPLE = 50

_PASS = ("pass", "passed", "p", "yes", "y", "true", "1", "1.0", "1,0")
_FAIL = ("fail", "failed", "f", "no", "n", "false", "0", "0.0", "0,0")


class Card(NamedTuple):
    """An item, with the trial that it is dealt for. A person is shown nothing of that trial."""

    item: Item
    trial: TrialKey

    @property
    def question(self) -> str:
        return _written(self.item.opinion.turns)

    @property
    def rubric(self) -> str:
        return self.item.opinion.rubric

    @property
    def answer(self) -> str:
        opinion = self.item.opinion
        return _written(opinion.steps) if opinion.steps else opinion.answer

    @property
    def choices(self) -> str:
        scale = self.item.opinion.scale
        return f"1 to {scale}" if scale else "pass or fail"

    def value(self, said: str) -> float | None:
        """None unless it is one of the choices."""
        word = said.strip().casefold()
        if scale := self.item.opinion.scale:
            grades = {
                f"{grade}{end}": grade for grade in range(1, scale + 1) for end in ("", ".0", ",0")
            }
            return value_of(grades[word], scale) if word in grades else None
        return 1.0 if word in _PASS else 0.0 if word in _FAIL else None


def _written(turns: Turns) -> str:
    if len(turns) == 1:
        return turns[0][1]
    return "\n\n".join(f"[{role}]\n{text}" for role, text in turns)


class Dealer:
    def __init__(self, snapshot: Snapshot, results: Results, person: str) -> None:
        self._snapshot, self._person = snapshot, person
        outcomes = {run.reported.id: run for run in read_outcomes(snapshot)}
        self._decks = [
            deck for run in results.runs for deck in decks_of(snapshot, run, outcomes[run.run_id])
        ]
        self.given = {
            item: people[person]
            for item, people in values_by_item(snapshot.labels).items()
            if person in people
        }
        """This person's labels, by item."""

    def sample(self, size: int | None, runs: Sequence[str], diagnostic: str | None) -> list[Card]:
        """With no `size`, the usual one or the next multiple of it that this person has begun."""
        cards = _cards(self._chosen(runs, diagnostic))
        sample = list(islice(cards, size or USUAL_SAMPLE))
        while size is None and (more := list(islice(cards, USUAL_SAMPLE))):
            # One label could have come with an answer that was dealt for another run.
            if more[0].item.id not in self.given:
                break
            sample += more
        if not sample:
            raise BenchlockError("the judge has given no verdict on these runs: nothing to label")
        return sample

    def every_card(self) -> Iterator[Card]:
        """Whatever any sample can hold, with the usual sample's runs first."""
        return _cards(sorted(self._decks, key=lambda deck: deck.run.reported.kind != PLANNED))

    def keep(self, said: Iterable[tuple[Card, float | None]]) -> int:
        """In one file, so all or none. None takes a label back. Returns how many were news."""
        labels = [
            Label(item=card.item.id, value=value, **card.trial._asdict())
            for card, value in said
            if self.given.get(card.item.id) != value
        ]
        if labels:
            file = LabelFile(by=self._person, at=timestamp(), labels=labels)
            file.write(self._snapshot.store.folder / file.file)
        for label in labels:
            self.given.pop(label.item, None)
            self.given |= {} if label.value is None else {label.item: label.value}
        return len(labels)

    def _chosen(self, references: Sequence[str], diagnostic: str | None) -> list[Deck]:
        """The planned runs or, with none, the latest of each model and condition."""
        every = self._snapshot.reported_runs
        named = [find_run(every, each) for each in references]
        plan = self._snapshot.plan
        if not plan:
            raise BenchlockError("nothing has run yet, so there is nothing to label")
        for each in [run.scoring_plan for run in named] or [plan]:
            _require_judged(each.scoring.method, diagnostic)
        decks = [
            deck
            for deck in self._decks
            if deck.reading in _wanted(deck.run.reported.scoring_plan.scoring.method, diagnostic)
        ]
        runs = {deck.run.reported.id: deck.run.reported for deck in decks}
        if unfit := [run.label for run in named if run.id not in runs]:
            raise BenchlockError(f"{unfit[0]} is a baseline or has no score, so it is not labelled")
        if not runs:
            raise BenchlockError("no model has a judged score yet: finish `benchlock run` first")
        planned = [run for run in runs.values() if run.kind == PLANNED]
        latest = {(run.model, run.condition): run for run in runs.values()}
        ids = {run.id for run in named or planned or latest.values()}
        return [deck for deck in decks if deck.run.reported.id in ids]


def _wanted(method: Method, diagnostic: str | None) -> list[str | None]:
    """The judged score or, where no score is judged, the judged diagnostics."""
    judged = list(judged_readings(method))
    if diagnostic:
        return [name for name in judged if name == diagnostic]
    return [name for name in judged if is_score(method, name)] or judged


def _require_judged(method: Method, diagnostic: str | None) -> None:
    if not (judged := judged_readings(method)):
        raise BenchlockError("no judge scores this experiment, so there is nothing to label")
    if not (wanted := _wanted(method, diagnostic)):
        names = [name for name in judged if name and not is_score(method, name)]
        raise BenchlockError(
            f"no judged diagnostic is called {diagnostic!r}: it has {listed(names) or 'none'}"
        )
    if all(reasons := [why_not_labelled(method, name) for name in wanted]):
        raise BenchlockError(str(reasons[0]))


def _cards(decks: Sequence[Deck]) -> Iterator[Card]:
    """A trial of each run in turn, shuffled anew each time so that no place gives a model away."""
    seen = set()
    for trials in zip_longest(*decks):
        cards = [Card(item, each.reply.key) for each in trials if each for item in each.items or ()]
        for card in sorted(cards, key=lambda card: card.item.id):
            if card.item.id not in seen:
                seen.add(card.item.id)
                yield card
