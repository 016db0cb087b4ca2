"""What explains a trial's verdict beside its checks. The dashboard and `show` both draw this."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from string import ascii_uppercase
from typing import NamedTuple

from benchlock.core.likelihood import Likelihood, likelihoods_in
from benchlock.core.reply import TrialKey
from benchlock.core.scenario import Scenario
from benchlock.core.versions import ASSERTIONS, LM_EVAL
from benchlock.report.outcomes import judged_answers
from benchlock.report.pages.numbers import grade
from benchlock.report.results import Results
from benchlock.report.trials import Trial
from benchlock.report.votes import Ballot, Vote, votes
from benchlock.scorers.assertions.assertion import Assertion, assertions_in
from benchlock.scorers.base import quote
from benchlock.scorers.built_in import LIKELIHOOD
from benchlock.scorers.likelihood import Likeliest
from benchlock.solvers import solver_for
from benchlock.solvers.base import ModelSolver
from benchlock.store.parquet import rows_of
from benchlock.store.plan import Component
from benchlock.store.reuse import Origin
from benchlock.store.snapshot import ReportedRun, Snapshot

_CONTEXT = 60
"""A context is shown as its last characters, at most this many."""


@dataclass
class Table:
    title: str
    columns: list[str]
    rows: list[list[str]]
    note: str = ""


@dataclass
class Explanation:
    choices: Table | None = None
    """A table of the choices, shown in place of a reply that is only log-likelihoods."""
    tables: list[Table] = field(default_factory=list)
    """The vote, and people's labels."""
    terms: dict[str, str] = field(default_factory=dict)
    """By check, its assertion's weight and threshold."""
    settings: str | None = None
    """As JSON, what was sent, where the scenario has settings of its own."""
    outvoted: float | None = None
    """The value that it counts with, where a vote has replaced its own."""

    def __bool__(self) -> bool:
        return any(vars(self).values())


class Judged(NamedTuple):
    """One repeat of a scenario."""

    text: str | None
    answer: str | None
    observed: str | None
    cause: str | None
    passed: bool | None
    value: float | None


def reuse_note(reused_from: str, has_turns: bool) -> str:
    origin = Origin.of(reused_from)
    what = "Its first reply is reused" if has_turns else "Reused"
    return f"{what}: {origin.experiment}:{origin.run_id} bought it on {origin.day}."


class Explainer:
    def __init__(self, snapshot: Snapshot, results: Results) -> None:
        self._snapshot, self._labels = snapshot, _labels(results)
        self._labelled_runs = {key.run_id for key in self._labels}
        self._solvers: dict[str, ModelSolver] = {}

    def _has_any(self, reported: ReportedRun) -> bool:
        """Whether any trial can have an explanation. Most runs have none, and are skipped."""
        members = reported.scoring_plan.scoring.method.members
        return (
            reported.id in self._labelled_runs
            or "generation" in reported.plan.request.sends
            or any(x.vote or x.scorer.name in (ASSERTIONS, LIKELIHOOD, LM_EVAL) for x in members)
        )

    def every(self) -> Iterator[Explanation | None] | None:
        """For every row of the answers, in order. None if no trial can have any."""
        return self._every() if any(map(self._has_any, self._snapshot.reported_runs)) else None

    def _every(self) -> Iterator[Explanation | None]:
        rows = (
            (*answer, *verdict)
            for answers, verdicts in judged_answers(self._snapshot.store, *Judged._fields[:3])
            for answer, verdict in zip(
                rows_of(answers, *Judged._fields[:3]),
                rows_of(verdicts, *Judged._fields[3:]),
                strict=True,
            )
        )
        for reported in self._snapshot.reported_runs:
            if not self._has_any(reported):
                yield from (None for _ in islice(rows, sum(reported.repeats)))
                continue
            first = 0
            for scenario, count in zip(reported.scenarios, reported.repeats, strict=True):
                trials = list(map(Judged._make, islice(rows, count)))
                yield from self._of(reported, scenario, trials, first)
                first += count

    def of(
        self, reported: ReportedRun, scenario_id: str, trials: Sequence[Trial]
    ) -> list[Explanation]:
        """For each of a scenario's repeats."""
        [scenario] = reported.scenarios.pick([scenario_id])
        first = sum(reported.repeats[: reported.scenarios.position[scenario_id]])
        judged = [Judged(x.text, x.answer, x.observed, x.cause, x.passed, x.value) for x in trials]
        return self._of(reported, scenario, judged, first)

    def _of(
        self, reported: ReportedRun, scenario: Scenario, trials: Sequence[Judged], first: int
    ) -> list[Explanation]:
        """`first` is the place of the scenario's first trial among the run's."""
        method = reported.scoring_plan.scoring.method
        scorer = method.of(scenario.id).scorer
        terms = _terms(assertions_in(scenario)) if scorer.name == ASSERTIONS else {}
        ballots = [
            Ballot(place, scenario.id, each.answer, each.cause, each.passed)
            for place, each in enumerate(trials, first)
            if each.passed is not None and len(trials) > 1
        ]
        vote = next(votes(method, ballots, self._snapshot.history, reported.id), None)
        voted = [_vote(vote, first)] if vote else []
        found = []
        for place, trial in enumerate(trials):
            own = Explanation(_choices(scorer, scenario, trial), list(voted), terms)
            if vote and trial.value not in (None, won := trials[vote.winner - first].value):
                own.outvoted = won
            if labels := self._labels.get(TrialKey(reported.id, scenario.id, place)):
                own.tables.append(labels)
            if scenario.generation and reported.was_prompted and trial.passed is not None:
                own.settings = self._solver(reported).encoder_for(scenario, place).sent
            found.append(own)
        return found

    def _solver(self, reported: ReportedRun) -> ModelSolver:
        if reported.id not in self._solvers:
            solver = solver_for(reported.plan, reported.model, reported.condition)
            self._solvers[reported.id] = solver
        return self._solvers[reported.id]


def _choices(scorer: Component, scenario: Scenario, trial: Judged) -> Table | None:
    try:
        found = likelihoods_in(trial.text) if scenario.continuations else []
    except ValueError:  # A baseline may name a choice instead.
        return None
    if not found or len(found) != len(scenario.continuations):
        return None
    if scorer.name == LIKELIHOOD:
        return _own_choices(Likeliest(**scorer.options), scenario, found)
    return _lm_eval_choices(scorer, scenario, found, trial) if scorer.name == LM_EVAL else None


def _own_choices(scorer: Likeliest, scenario: Scenario, found: Sequence[Likelihood]) -> Table:
    values = [each.logprob for each in found]
    scores = scorer.normalized(values, scenario.choices)
    chosen, right = scores.index(max(scores)), scorer.right_letters(scenario)
    columns = {"Log-likelihood": values}
    if scorer.normalize != "none":
        columns[f"Per {scorer.normalize.removesuffix('s')}"] = scores
    rows = [
        [
            f"{letter}) {quote(text)}",
            *(f"{each[at]:.3f}" for each in columns.values()),
            _role(at == chosen, letter in right),
        ]
        for at, (letter, text) in enumerate(zip(ascii_uppercase, scenario.choices, strict=False))
    ]
    return Table("Choices", ["Choice", *columns, ""], rows)


def _lm_eval_choices(
    scorer: Component, scenario: Scenario, found: Sequence[Likelihood], trial: Judged
) -> Table:
    texts = [text.strip() for _, text in scenario.continuations]
    if len(found) == 1:
        greedy = "yes" if found[0].is_greedy else "no"
        row = [quote(texts[0]), f"{found[0].logprob:.3f}", greedy]
        return Table("Continuation", ["Text", "Log-likelihood", "Its likeliest text"], [row])
    if len(set(texts)) == 1:  # As in Winogrande, the choice is between contexts.
        texts = [(context or scenario.prompt)[-_CONTEXT:] for context, _ in scenario.continuations]
    metric = scorer.options["headlines"][scenario.inputs["task"]]
    chosen, right = None, scenario.target
    for entry in json.loads(trial.observed or "{}").values():
        if isinstance(extracted := (entry.get("finding") or {}).get("extracted"), dict):
            chosen = extracted.get(metric, chosen)
    rows = [
        [f"{at + 1}) {quote(text)}", f"{each.logprob:.3f}", _role(at == chosen, at == right)]
        for at, (text, each) in enumerate(zip(texts, found, strict=True))
    ]
    is_by_length = metric.startswith(("acc_norm", "acc_bytes"))
    note = f"{metric} divides each by its choice's length before it chooses." * is_by_length
    return Table("Choices", ["Choice", "Log-likelihood", ""], rows, note)


def _role(is_chosen: bool, is_right: bool) -> str:
    return ", ".join(["chosen"] * is_chosen + ["target"] * is_right)


def _terms(assertions: Sequence[Assertion]) -> dict[str, str]:
    """Checks are named as the scorer names them: members before their set, and twins numbered."""
    terms, seen = {}, Counter[str]()

    def add(each: Assertion, within: Assertion | None) -> None:
        for member in each.members:
            add(member, each)
        seen[name := each.metric or each.type] += 1
        words = [
            each.metric and each.type,
            f"weight {each.weight:g}",
            None if each.threshold is None else f"threshold {each.threshold:g}",
            f"in {within.metric or within.type}" if within else None,
        ]
        terms[name + f" #{seen[name]}" * (seen[name] > 1)] = ", ".join(filter(None, words))

    for assertion in assertions:
        add(assertion, None)
    return terms


def _vote(vote: Vote, first: int) -> Table:
    counted = {each.place for camp in vote.camps for each in camp}
    silent = [each for each in vote.ballots if each.place not in counted]
    named = [(_answer(camp[0]), camp) for camp in sorted(vote.camps, key=len, reverse=True)]
    rows = [
        [
            answer,
            ", ".join(str(each.place - first) for each in camp),
            "passed" if camp[0].passed else "failed",
            "wins" * any(each.place == vote.winner for each in camp),
        ]
        for answer, camp in (*named, ("(no answer)", silent))
        if camp
    ]
    has_passed = any(each.passed for each in vote.ballots if each.place == vote.winner)
    note = (
        f"In the score, every repeat takes the verdict of repeat {vote.winner - first}, which "
        f"{'passed' if has_passed else 'did not pass'}."
    )
    is_tie = len(named) > 1 and len(named[0][1]) == len(named[1][1])
    note += " A tie goes to the earliest answer." * is_tie
    return Table("The vote", ["Answer", "Repeats", "Verdict", ""], rows, note)


def _answer(ballot: Ballot) -> str:
    if ballot.answer is None:
        return "(withheld)"
    return quote(json.loads(ballot.answer) if ballot.answer.startswith('"') else ballot.answer)


def _labels(results: Results) -> dict[TrialKey, Table]:
    rows: dict[TrialKey, list[list[str]]] = defaultdict(list)
    for run in results.labels.runs if results.labels else ():
        for item in run.items:
            # In a battery the score's reading is named after the suite, which says nothing here.
            reading = None if item.scenario_id.startswith(f"{run.reading}/") else run.reading
            about = ", ".join(filter(None, [reading, f"rubric {item.rubric}" * bool(item.rubric)]))
            judged = grade(item.judge, item.scale)
            for person, value in item.people.items():
                said = grade(value, item.scale)
                who = f"{person} ({about})" if about else person
                row = [who, said, judged, "agree" if said == judged else "disagree"]
                rows[TrialKey(run.run_id, item.scenario_id, item.repeat)].append(row)
    note = "A label measures the judge. It never changes this trial's verdict."
    columns = ["Person", "Label", "Judge", ""]
    return {key: Table("Labelled by people", columns, own, note) for key, own in rows.items()}
