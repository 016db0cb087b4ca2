"""One question, and one reply."""

from benchlock.core.protocols import Context
from benchlock.core.scenario import Scenario
from benchlock.core.transcript import Ending, Transcript
from benchlock.solvers.base import ModelSolver


class Question(ModelSolver):
    continues = False

    def takes_run(self) -> bool:
        return True

    def max_calls(self, scenario: Scenario) -> int:
        return 1

    def solve(self, scenario: Scenario, context: Context) -> Transcript:
        reply = context.ask(self.opening(scenario), self.tools_for(scenario), only=True)
        return Transcript([reply], Ending.of(reply.finish))
