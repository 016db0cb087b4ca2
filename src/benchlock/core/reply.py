"""What names a trial, and how it ended."""

from enum import IntEnum
from typing import NamedTuple


class Quoted(IntEnum):
    """How much of a trial an observer is shown. Each holds those before it."""

    ANSWER = 0
    CONVERSATION = 1
    STEPS = 2


class TrialKey(NamedTuple):
    run_id: str
    scenario_id: str
    repeat: int


class Reply(NamedTuple):
    """How a trial ended, before any suite's code has seen it."""

    run_id: str
    scenario_id: str
    repeat: int
    status: str
    try_id: str | None = None
    text: str | None = None
    finish_reason: str | None = None
    trace: str | None = None
    loss: str | None = None
    tool_calls: str | None = None
    """As JSON, those of a model's last reply. A baseline or an import has only its text."""
    reasoning: str | None = None
    """What the model thought, in all its turns. It is never scored."""
    observed: str | None = None
    """As JSON, the findings on this answer by their keys, and the tries that were lost."""
    against: str | None = None
    """As JSON and by model, the answers that `preference` sets this one against."""
    latency_ms: int | None = None
    cost_nanos: int | None = None
    """Of all its answered calls. A reused one counts at its price, though nothing was paid."""

    @property
    def key(self) -> TrialKey:
        return TrialKey(self.run_id, self.scenario_id, self.repeat)
