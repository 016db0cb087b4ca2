"""The ways in which the thing under test is driven through a trial."""

from collections.abc import Sequence

from benchlock.solvers.base import Conversation, ModelSolver, Question
from benchlock.solvers.outside_agent import OutsideAgent
from benchlock.solvers.shell_loop import ShellLoop
from benchlock.store.plan import Plan

# The first that takes a run drives it.
SOLVERS: Sequence[type[ModelSolver]] = (OutsideAgent, ShellLoop, Conversation, Question)


def solver_for(plan: Plan, model: str, condition: str) -> ModelSolver:
    if plan.request.solver:
        from benchlock.solvers.own import OwnSolver

        return OwnSolver(plan, model, condition)
    solvers = (kind(plan, model, condition) for kind in SOLVERS)
    return next(solver for solver in solvers if solver.takes_run())
