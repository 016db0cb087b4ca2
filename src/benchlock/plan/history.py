"""A plan's versions: the frozen one, then one for each amendment."""

from dataclasses import dataclass
from functools import cached_property

from benchlock.plan.plan import Plan
from benchlock.tables.documents import Document, Typed
from benchlock.tables.hashing import digest


class Withheld(Typed):
    """A trial whose bodies were removed. Their hashes stay, and this verdict stands."""

    run_id: str
    scenario_id: str
    repeat: int
    passed: bool | None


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
    def withheld(self) -> dict[tuple[str, str, int], bool | None]:
        trials = (trial for amendment in self.amendments for trial in amendment.withheld)
        return {(trial.run_id, trial.scenario_id, trial.repeat): trial.passed for trial in trials}
