"""What the solvers of a model's run have in common."""

from abc import ABC, abstractmethod

from benchlock.core.message import Message, Tool
from benchlock.core.protocols import Context
from benchlock.core.scenario import Scenario
from benchlock.core.transcript import Transcript
from benchlock.store.plan import Plan


class ModelSolver(ABC):
    """It works from the plan alone, so the dry run shows just what is sent, and `verify` can
    run it again on the recorded replies. One instance serves all of a run's threads.
    """

    def __init__(self, plan: Plan, model: str, condition: str) -> None:
        self.plan = plan
        self.model = plan.request.models[model]
        self.condition = plan.request.conditions[condition]
        self.condition_name = condition

    @abstractmethod
    def takes_run(self) -> bool: ...

    @abstractmethod
    def max_calls(self, scenario: Scenario) -> int:
        """Its worst case, retries aside."""

    @abstractmethod
    def solve(self, scenario: Scenario, context: Context) -> Transcript: ...

    @property
    def tools(self) -> tuple[Tool, ...]:
        return ()

    def instructions(self, scenario: Scenario) -> list[str | None]:
        """What the solver adds to the system prompt."""
        return []

    def system(self, scenario: Scenario) -> str | None:
        parts = [scenario.system, *self.instructions(scenario), self.condition.system]
        return "\n\n".join(part for part in parts if part) or None

    def opening(self, scenario: Scenario) -> list[Message]:
        """The messages of the first call."""
        system, prompt = self.system(scenario), Message.user(scenario.prompt)
        return [Message.system(system), prompt] if system else [prompt]
