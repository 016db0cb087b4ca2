"""The one change to what is sent that can be amended: a higher cap, where no answer was seen."""

from collections.abc import Iterator
from operator import lt
from typing import Any

from benchlock.core.reply import Reply
from benchlock.store.plan import Plan
from benchlock.store.records import ANSWERED
from benchlock.store.runs import Purpose
from benchlock.store.scenarios import Scenarios
from benchlock.store.snapshot import ReportedRun
from benchlock.store.traces import transcript_of

_CAP = "max_tokens"


def without_raised_caps(old: Plan, new: Plan, scenarios: Scenarios) -> Plan:
    """`new` with the output caps of `old`, unless it lowers one."""
    for cell in set(old.cells) & set(new.cells):
        if any(map(lt, new.caps(*cell, scenarios), old.caps(*cell, scenarios))):
            return new
    body, before = new.model_dump(), dict(_settings(old.model_dump()))
    for place, settings in _settings(body):
        if place in before:
            settings.pop(_CAP, None)
            settings.update({key: value for key, value in before[place].items() if key == _CAP})
    stated = ({*new.request.stated} - {_CAP}) | ({*old.request.stated} & {_CAP})
    body["request"]["stated"] = sorted(stated)
    return Plan.model_validate(body)


def is_restarted(reported: ReportedRun, old: Plan, new: Plan) -> bool:
    """Whether going from `old` to `new` makes this planned run give way to a fresh one."""
    cell = reported.model, reported.condition
    return (
        reported.purpose is Purpose.PLANNED
        and cell in old.cells
        and cell in new.cells
        and reported.plan.setup(*cell) == old.setup(*cell) != new.setup(*cell)
    )


def shows_answer(reply: Reply) -> bool:
    return reply.status == ANSWERED and not transcript_of(reply).is_cut_off_early


def _settings(plan: dict[str, Any]) -> Iterator[tuple[tuple[str, ...], dict[str, Any]]]:
    yield (), plan["request"]["generation"]
    for group in ("models", "conditions"):
        for name, each in plan["request"][group].items():
            yield (group, name), each["generation"]
