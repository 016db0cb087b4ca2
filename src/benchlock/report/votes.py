"""`vote: majority`: which of a scenario's repeats gives the verdict for them all."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

from pydantic_core import from_json

from benchlock.core.transcript import Ending
from benchlock.scorers.built_in import scorer_class
from benchlock.store.history import History
from benchlock.store.plan import Method

# The causes of a failure that leave no answer to vote with.
_NO_ANSWER = {"broken format", "malformed output", "no answer given", *(e.words for e in Ending)}


class Ballot(NamedTuple):
    """A trial that has a verdict."""

    place: int
    scenario_id: str
    answer: str | None
    cause: str | None
    passed: bool


class Vote(NamedTuple):
    """Among one scenario's repeats."""

    ballots: list[Ballot]
    camps: list[list[Ballot]]
    """The ballots that have an answer, grouped by that answer."""
    winner: int
    """The place of the trial whose verdict they all take."""


def deciding_trials(
    method: Method, ballots: Iterable[Ballot], history: History, run_id: str
) -> Iterator[tuple[Ballot, int]]:
    """Each trial that is put to a vote, and the place of the one whose verdict it takes."""
    for vote in votes(method, ballots, history, run_id):
        yield from ((each, vote.winner) for each in vote.ballots)


def votes(
    method: Method, ballots: Iterable[Ballot], history: History, run_id: str
) -> Iterator[Vote]:
    # A withheld answer cannot be recounted, so its vote keeps the winner that it had then.
    withholdings = {
        trial.scenario_id: step.amendment
        for step in history.steps()
        for trial in step.amendment.withheld
        if trial.run_id == run_id and trial.scenario_id in step.amendment.winners.get(run_id, ())
    }
    for scenario_id, group in groupby(ballots, lambda each: each.scenario_id):
        if (own := method.of(scenario_id)).vote:
            repeats, winner = list(group), None
            camps = _camps(own, repeats)
            if amendment := withholdings.get(scenario_id):
                winner = amendment.winner(run_id, scenario_id, [each.place for each in repeats])
            if winner is None:
                # Camps are in the order of their first repeats, so a tie goes to the earliest.
                winner = max(camps, key=len, default=repeats)[0].place
            yield Vote(repeats, camps, winner)


def _camps(method: Method, repeats: list[Ballot]) -> list[list[Ballot]]:
    scorer, camps = method.scorer, list[list[Ballot]]()
    built_in = scorer.version and scorer_class(scorer.name, scorer.version)(**scorer.options)

    def agree(one: Ballot, other: Ballot) -> bool:
        if one.answer is None or other.answer is None:
            return one.passed and other.passed  # Of a withheld answer, only the verdict is left.
        if one.answer == other.answer:
            return True
        answers: list[Any] = [from_json(each.answer or "") for each in (one, other)]
        return bool(built_in and one.passed == other.passed and built_in.same_answer(*answers))

    for ballot in repeats:
        has_answer = ballot.answer is not None or ballot.passed or ballot.cause == "withheld"
        if has_answer and ballot.cause not in _NO_ANSWER:
            camp = next((each for each in camps if agree(each[0], ballot)), None)
            if camp is None:
                camps.append(camp := [])
            camp.append(ballot)
    return camps
