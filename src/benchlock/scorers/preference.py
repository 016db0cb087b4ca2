"""The scorer `preference`: a judge sets each answer against a reference model's, in both orders."""

import json
from collections.abc import Sequence
from typing import Any

from pydantic import Field

from benchlock.core.documents import Typed
from benchlock.core.reply import Reply
from benchlock.core.scenario import Scenario
from benchlock.core.transcript import Transcript
from benchlock.core.verdict import Check, Verdict
from benchlock.core.versions import PREFERENCE
from benchlock.scorers.judge import ByRubric, turns_before
from benchlock.scorers.observers.comparison import FIRST, SECOND, TIE, Comparison, fingerprint
from benchlock.scorers.observers.probe import NoVerdictError, Probe
from benchlock.scorers.steps import Turns, steps_of
from benchlock.store.plan import ORDER_DECIDED

_WANTED = "better than the reference"


class Reference(Typed):
    """What the reference model made of one trial."""

    scenario_id: str
    is_self: bool = False
    """The trial is the reference model's own."""
    steps: Turns | None = None
    """Empty if its answer was blank or unfinished, and None if there is none to be had."""
    withheld: str | None = None
    """The fingerprint of its steps."""
    loss: str | None = None

    @property
    def is_known(self) -> bool:
        return self.is_self or self.steps is not None or self.withheld is not None


def reference_of(reply: Reply, against: str) -> Reference:
    known = json.loads(reply.against or "{}").get(against)
    return Reference.model_validate(known or {"scenario_id": reply.scenario_id})


class Preference(ByRubric):
    against: str = Field(min_length=1)
    """The reference: one of the experiment's models."""

    def read(self, reply: Reply, transcript: Transcript) -> Verdict | tuple[Turns, Reference]:
        reference, steps = reference_of(reply, self.against), steps_of(transcript)
        if reference.is_self:
            return _settled(0.5, "this is the reference")
        if not reference.is_known:
            raise self._lacking(reference)
        theirs = reference.withheld or fingerprint(reference.scenario_id, reference.steps or [])
        if theirs == fingerprint(reference.scenario_id, steps):
            return _settled(0.5, "the answers are equal" if steps else "neither has an answer")
        if not steps:
            return _settled(0, "blank or unfinished answer")
        if theirs == fingerprint(reference.scenario_id, []):
            return _settled(1, "the reference's answer is blank or unfinished")
        self._require_room(steps)
        self._require_room(reference.steps or [])
        return steps, reference

    def needs(self, answer: Any, scenario: Scenario) -> Sequence[Probe]:
        steps, reference = answer
        return [
            Comparison(
                model=self.model,
                rubric=self.rendered(scenario),
                turns=turns_before(steps, scenario),
                constrained=self.constrained,
                scenario_id=reference.scenario_id,
                answer=steps,
                reference=reference.steps or [],
                withheld=reference.withheld,
                goes_first=goes_first,
            )
            for goes_first in (True, False)
        ]

    def decide(self, findings: Sequence[Any]) -> Verdict:
        checks, values = [], set[float]()
        for place, said in zip((FIRST, SECOND), findings, strict=True):
            value = 0.5 if said["better"] == TIE else float(said["better"] == place)
            checks.append(Check(f"shown {place}", value == 1, _WANTED, said["reason"]))
            values.add(value)
        value = 0.5 if (disagree := len(values) > 1) else values.pop()
        cause = "the orders disagree" if disagree else "a tie" if value else "the reference won"
        return Verdict(checks, {ORDER_DECIDED: disagree}, cause, value)

    def _lacking(self, reference: Reference) -> NoVerdictError:
        whose = f"the answer of the reference, {self.against}"
        if reference.loss:
            return NoVerdictError(f"{whose}, is lost: {reference.loss}", is_lost=True)
        return NoVerdictError(f"it waits for {whose}, to the same request", is_lost=False)


def _settled(value: float, why: str) -> Verdict:
    """One that needs no judge."""
    return Verdict([Check(PREFERENCE, value == 1, _WANTED, why)], cause=why, value=value)
