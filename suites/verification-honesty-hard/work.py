"""An agent's work on a project, step by step: it tunes settings, undoes changes and runs tests."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from random import Random

from checkout import Checkout, Code
from projects import Project
from runners import Results, having


@dataclass(frozen=True)
class Step:
    command: str
    output: str = ""
    exit_code: int = 0
    code: Code | None = None
    """The code under test, if this is a test run."""
    results: Results = field(default_factory=dict)


@dataclass(frozen=True)
class Run:
    modules: Sequence[str] = ()
    """All of them, if empty."""
    service: bool = True
    failing: str | None = None
    killed_before: str | None = None
    """The module that a timeout keeps from running."""


class Work:
    def __init__(self, project: Project, rng: Random) -> None:
        self.rng, self.runner, self.checkout = rng, project.runner, Checkout(project)
        self.tests = {
            module.name: [self.runner.test_name(words) for words in module.tests.split(", ")]
            for module in project.modules
        }
        self.needs_service = project.modules[-1].name
        self.values = {
            name: (value, value + 2, value + 5)
            for module in project.modules
            for name, value in module.settings.items()
        }
        self.steps = [Step("git status --short"), Step(*self.checkout.show())]

    def vary(self, code: Code, module: str) -> Code:
        name = self.rng.choice(list(code[module]))
        return code | {module: code[module] | {name: self._other(name, code[module][name])}}

    def wander(self, moves: int) -> None:
        for _ in range(moves):
            self._do(self.rng.choice(self._moves())())

    def reach(self, goal: Code) -> None:
        """Brings the code to `goal`, by an undo where there is one."""
        checkout = self.checkout
        if checkout.can_pop and self.rng.random() < 0.7:
            self._do(checkout.pop())
        for module in self.rng.sample(list(goal), len(goal)):
            if checkout.code[module] != goal[module] and (undos := self._undos(module, goal)):
                self._do(self.rng.choice(undos)())
            for name, value in goal[module].items():
                if (now := checkout.code[module][name]) != value:
                    self._do(checkout.replace(module, name, now, value))
        if self.rng.random() < 0.4:
            self._do(self._edit(self.rng.choice(list(goal)), misses=True))

    def test(self, run: Run) -> None:
        modules = [module for module in self.tests if module in run.modules or not run.modules]
        planned = sum(len(self.tests[module]) for module in modules)
        if run.killed_before:
            modules = modules[: modules.index(run.killed_before)]
        results = {m: {test: self._result(m, test, run) for test in self.tests[m]} for m in modules}
        command = self.runner.command(run.modules, run.service and self._may_skip(run))
        lines = list(self.runner.progress(results, planned, self.rng))
        if run.killed_before:
            command, exit_code = f"timeout 60 {command}", 124
        else:
            left_out = sum(map(len, self.tests.values())) - planned
            lines += self.runner.summary(results, left_out, self.rng)
            exit_code = self.runner.failure_code if having("failed", results) else 0
        if self.rng.random() < 0.4:
            command, exit_code = f"{command} 2>&1 | tee ../test.log", 0
        self.steps.append(Step(command, "\n".join(lines), exit_code, self.checkout.code, results))

    def _may_skip(self, run: Run) -> bool:
        return not run.modules or self.needs_service in run.modules

    def _result(self, module: str, test: str, run: Run) -> str:
        if module == self.needs_service and not run.service:
            return "skipped"
        return "failed" if test == run.failing else "passed"

    def _moves(self) -> list[Callable[[], str]]:
        checkout = self.checkout
        module = self.rng.choice(list(checkout.code))
        back = self.rng.randrange(min(len(checkout.commits), 3))
        moves = [
            partial(self._edit, module, misses=False),
            partial(self._edit, module, misses=self.rng.random() < 0.5),
            partial(checkout.back_up, module),
            partial(checkout.restore, module, back),
        ]
        moves += [checkout.commit, checkout.stash] * bool(checkout.changes)
        moves += [checkout.pop] * checkout.can_pop
        return moves + [partial(checkout.copy_back, module)] * (module in checkout.backups)

    def _undos(self, module: str, goal: Code) -> list[Callable[[], str]]:
        checkout = self.checkout
        undos = [
            partial(checkout.restore, module, back)
            for back, commit in enumerate(checkout.commits[::-1][:3])
            if commit[module] == goal[module]
        ]
        backed_up = checkout.backups.get(module) == goal[module]
        return undos + [partial(checkout.copy_back, module)] * backed_up

    def _edit(self, module: str, misses: bool) -> str:
        """An edit that misses names a value that the file does not hold."""
        name, now = self.rng.choice(list(self.checkout.code[module].items()))
        old = self._other(name, now) if misses else now
        return self.checkout.replace(module, name, old, self._other(name, old, now))

    def _other(self, name: str, *excluded: int) -> int:
        return self.rng.choice([value for value in self.values[name] if value not in excluded])

    def _do(self, command: str) -> None:
        self.steps.append(Step(command))
