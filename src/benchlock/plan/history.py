"""A plan's versions: the frozen one, then one for each amendment."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from benchlock.plan.plan import Plan
from benchlock.tables.documents import Document, Typed
from benchlock.tables.hashing import digest

PASSED, FAILED, UNJUDGED = "1", "0", "-"


class Withheld(Typed):
    """A trial whose bodies were removed. Their hashes stay, and this verdict stands."""

    run_id: str
    scenario_id: str
    repeat: int
    passed: bool | None
    """Null if it had no answer. One that comes later is kept and judged as usual."""
    failed: list[str] = []
    """The names of the checks that it failed."""
    records: dict[str, list[str]] = {}
    """By segment, the ids of the records that lost their bodies."""

    @property
    def key(self) -> tuple[str, str, int]:
        return self.run_id, self.scenario_id, self.repeat


class Amendment(Document):
    number: int
    previous: str
    """The hash of the amendment before, or of the frozen plan."""
    plan: str
    at: str
    reason: str
    changes: list[str]
    replaced: dict[str, str]
    """By run, a character for each trial in the plan's order: 1 passed, 0 failed, - neither."""
    withheld: list[Withheld] = []

    @cached_property
    def hash(self) -> str:
        return digest(self.content())

    @property
    def file(self) -> str:
        return f"amendments/{self.number:03}-{self.hash[:12]}.json"


@dataclass(frozen=True)
class History:
    versions: tuple[Plan, ...] = ()
    amendments: tuple[Amendment, ...] = ()

    @property
    def head(self) -> Plan | None:
        return self.versions[-1] if self.versions else None

    @property
    def last_link(self) -> str:
        return self.amendments[-1].hash if self.amendments else self.versions[0].hash

    def steps(self) -> Iterator[tuple[Amendment, Plan, Plan]]:
        """Each amendment, with the versions before and after it."""
        return zip(self.amendments, self.versions, self.versions[1:], strict=False)

    def version_of(self, plan: Plan) -> int | None:
        """The first version with this plan's scenarios and scoring, if there is one."""
        same = (
            number
            for number, version in enumerate(self.versions)
            if version.scoring_hash == plan.scoring_hash
            and version.request.scenarios == plan.request.scenarios
        )
        return next(same, None)

    def judge_of(self, plan: Plan) -> Plan:
        """The plan whose scoring applies to a run: its own or, where that was amended, the last."""
        return plan if self.version_of(plan) is None else self.versions[-1]

    def plans_cell(self, plan: Plan, model: str, condition: str) -> bool:
        """Whether the current version asks exactly this of this model."""
        head = self.head
        return (
            head is not None
            and (model, condition) in head.cells
            and self.version_of(plan) is not None
            and head.setup(model, condition) == plan.setup(model, condition)
        )

    @cached_property
    def withholdings(self) -> list[Withheld]:
        return [trial for amendment in self.amendments for trial in amendment.withheld]

    @cached_property
    def withheld(self) -> dict[tuple[str, str, int], bool]:
        """The verdicts of the trials whose answers are withheld."""
        return {each.key: each.passed for each in self.withholdings if each.passed is not None}

    @cached_property
    def withheld_records(self) -> dict[str, set[str]]:
        """By segment, the records that must have no bodies."""
        records: dict[str, set[str]] = {}
        for trial in self.withholdings:
            for name, ids in trial.records.items():
                records.setdefault(name, set()).update(ids)
        return records
