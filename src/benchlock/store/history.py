"""A plan's versions: the frozen one, then one for each amendment."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

from benchlock.core.documents import Document, Typed
from benchlock.core.hashing import digest
from benchlock.core.reply import TrialKey
from benchlock.store.plan import Plan

PASSED, FAILED, UNJUDGED = "1", "0", "-"


class WithheldMessages(Typed):
    """A segment's name is a hash of its error messages too. This stands in once some are gone."""

    segment: str
    """The hash of its rows, with each message's hash in place of the message."""
    hashes: dict[str, str]
    """By record, of the messages that were removed."""


class Withheld(Typed):
    """A trial whose bodies were removed. Their hashes stay, and this verdict stands."""

    run_id: str
    scenario_id: str
    repeat: int
    passed: bool | None
    """Null if it had no verdict. An answer that comes later is kept and judged as usual."""
    unjudged: bool = False
    """It had an answer and no verdict, so it is lost for good."""
    value: float | None = None
    """Only if it lies between 0 and 1."""
    failed: list[str] = []
    """The names of the checks that it failed."""
    records: dict[str, list[str]] = {}
    """By segment, the ids of the records that lost their bodies."""
    messages: dict[str, WithheldMessages] = {}
    """By segment."""
    answer: str | None = None
    """The hashes under which findings on its answer are filed, with a space between them."""
    findings: dict[str, Any] = {}
    """Those findings by try, less what they quote. Another clone's run may rest on them."""

    @property
    def change(self) -> str:
        return f"withheld {self.run_id}:{self.scenario_id}:{self.repeat}"

    @property
    def key(self) -> TrialKey:
        return TrialKey(self.run_id, self.scenario_id, self.repeat)


class Amendment(Document):
    FORMAT = 3

    number: int
    previous: str
    """The hash of the amendment before, or of the frozen plan."""
    plan: str
    at: str
    reason: str
    changes: list[str]
    replaced: dict[str, str]
    """By run, a character for each trial in the plan's order: 1 passed, 0 failed, - neither."""
    partial: dict[str, dict[int, float]] = {}
    """By run and place in that order, the values that lay between 0 and 1."""
    winners: dict[str, dict[str, int]] = {}
    """By run and scenario, the place in that order of the trial whose answer won the vote."""
    withheld: list[Withheld] = []
    merges: list[str] = []
    """The hashes of the last amendments of other lines, which this one joins to its own."""

    def winner(self, run_id: str, scenario_id: str, places: Sequence[int]) -> int | None:
        """Of the vote among these trials, if they all had a verdict by then."""
        marks = self.replaced.get(run_id, "")
        winner = self.winners.get(run_id, {}).get(scenario_id)
        had_voted = all(marks[place : place + 1] in (PASSED, FAILED) for place in places)
        return winner if had_voted and winner in places else None

    def replaced_value(self, run_id: str, place: int) -> float | None:
        mark = self.replaced.get(run_id, "")[place : place + 1]
        return self.partial.get(run_id, {}).get(place, {PASSED: 1.0, FAILED: 0.0}.get(mark))

    @cached_property
    def hash(self) -> str:
        return digest(self.content())

    @property
    def file(self) -> str:
        return f"amendments/{self.number:03}-{self.hash[:12]}.json"


class Step(NamedTuple):
    amendment: Amendment
    before: Plan
    after: Plan


@dataclass(frozen=True)
class History:
    versions: tuple[Plan, ...] = ()
    amendments: tuple[Amendment, ...] = ()
    merged: tuple[Step, ...] = ()
    """Amendments that were made beside these, in other clones or branches."""
    unmerged: tuple[Step, ...] = ()
    """The ends of those lines that no amendment has joined yet."""

    @classmethod
    def of(cls, frozen: Plan, steps: Sequence[Step]) -> Self:
        """If branches amended apart, the longest chain is the main one; in a tie, the earliest."""
        by_hash = {step.amendment.hash: step for step in steps}
        followed = {link for each, *_ in steps for link in (each.previous, *each.merges)}
        ends = sorted(
            (step for step in steps if step.amendment.hash not in followed),
            key=lambda step: (-step.amendment.number, step.amendment.at),
        )
        line = ends[:1]
        while line and line[0].amendment.previous in by_hash:
            line.insert(0, by_hash[line[0].amendment.previous])
        return cls(
            (frozen, *(step.after for step in line)),
            tuple(step.amendment for step in line),
            tuple(step for step in steps if step not in line),
            tuple(ends[1:]),
        )

    @property
    def head(self) -> Plan | None:
        return self.versions[-1] if self.versions else None

    @property
    def last_link(self) -> str:
        return self.amendments[-1].hash if self.amendments else self.versions[0].hash

    def steps(self) -> Iterator[Step]:
        """Every amendment, the merged ones too."""
        yield from map(Step, self.amendments, self.versions, self.versions[1:])
        yield from self.merged

    def before(self, amendment: Amendment) -> "History":
        """The history as this amendment found it."""
        steps = {step.amendment.hash: step for step in self.steps()}
        known, links = set(), [amendment.previous, *amendment.merges]
        while links:
            if (link := links.pop()) in steps:
                known.add(link)
                links += [steps[link].amendment.previous, *steps[link].amendment.merges]
        return History.of(self.versions[0], [steps[link] for link in steps if link in known])

    def version_of(self, plan: Plan) -> int | None:
        """The first version with this plan's scenarios and scoring, if there is one.

        A merged version counts as the last one before its line parted.
        """
        for number, version in enumerate(self.versions):
            if version.scores_like(plan):
                return number
        step = next((step for step in self.merged if step.after.scores_like(plan)), None)
        return self.version_of(step.before) if step else None

    def scoring_plan_of(self, plan: Plan) -> Plan:
        """The plan whose scoring applies to a run: its own or, where that was amended, the last."""
        return plan if self.version_of(plan) is None else self.versions[-1]

    def plans_cell(self, plan: Plan, model: str, condition: str) -> bool:
        """Whether the current version asks exactly this of this model, and may say more of it."""
        head = self.head
        return (
            head is not None
            and (model, condition) in head.cells
            and self.version_of(plan) is not None
            and head.setup(model, condition) == plan.setup(model, condition)
            and head.request.models[model].describes(plan.request.models[model])
        )

    @cached_property
    def withholdings(self) -> list[Withheld]:
        return [trial for step in self.steps() for trial in step.amendment.withheld]

    @cached_property
    def withheld(self) -> dict[TrialKey, float]:
        """The values of the trials whose answers are withheld."""
        answered = (each for each in self.withholdings if each.passed is not None)
        return {each.key: each.value or float(bool(each.passed)) for each in answered}

    @cached_property
    def unjudged(self) -> dict[TrialKey, Withheld]:
        """The trials whose answers were withheld before they had a verdict."""
        found = (each for each in self.withholdings if each.unjudged)
        return {each.key: each for each in found if each.key not in self.withheld}

    def withheld_messages(self, segment: str) -> dict[str, str]:
        """By record, the hashes of the messages that a segment must lack."""
        own = (trial.messages[segment] for trial in self.withholdings if segment in trial.messages)
        return {record_id: hashed for each in own for record_id, hashed in each.hashes.items()}

    @cached_property
    def withheld_records(self) -> dict[str, set[str]]:
        """By segment, the records that must have no bodies."""
        records: dict[str, set[str]] = {}
        for trial in self.withholdings:
            for name, ids in trial.records.items():
                records.setdefault(name, set()).update(ids)
        return records
