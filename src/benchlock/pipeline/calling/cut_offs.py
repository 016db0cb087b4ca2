"""Noticing that the output cap leaves a model no room to answer, before a whole run is spent."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from benchlock.pipeline.selection import Target
from benchlock.runner.calls import Outcome
from benchlock.store.plan import Plan
from benchlock.store.records import ANSWERED
from benchlock.store.runs import Purpose
from benchlock.store.scenarios import Scenarios

_FIRST_REPLIES = 5
Trial = TypeVar("Trial")


class FirstReplies:
    """A run that is resumed is not watched, so the user can choose to go on."""

    def __init__(self, is_resumed: bool) -> None:
        self.held_back = False
        self._cut_off = 0
        self._has_answer = is_resumed

    @property
    def are_all_cut_off(self) -> bool:
        return not self._has_answer and self._cut_off >= _FIRST_REPLIES

    def note(self, outcome: Outcome) -> None:
        if outcome.is_cut_off_early:
            self._cut_off += 1
        elif outcome.status == ANSWERED:
            self._has_answer = True

    def let_through(self, trials: Iterable[Trial]) -> Iterator[Trial]:
        for trial in trials:
            if self.are_all_cut_off:
                self.held_back = True
                return
            yield trial


def advice(plan: Plan, scenarios: Scenarios, target: Target) -> str:
    request, own = plan.request, f"models.{target.model}.generation.max_tokens"
    if "max_tokens" in request.models[target.model].generation or len(request.models) > 1:
        key = own  # The experiment's own cap would also change the models that have answered.
    elif "max_tokens" in request.conditions[target.condition].generation:
        key = f"conditions.{target.condition}.generation.max_tokens"
    else:
        key = "generation.max_tokens"
    caps = sorted({*plan.caps(target.model, target.condition, scenarios)})
    cap = " or ".join(f"{each:,}" for each in caps)
    amend = ", then `benchlock amend --reason TEXT`" * (target.purpose is Purpose.PLANNED)
    return (
        f"its first replies were all cut off at {cap} tokens, before any answer. "
        f"Raise {key}{amend}. To go on and count them as failures, run it again as it is"
    )
