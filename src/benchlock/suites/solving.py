"""Freezing a suite's own solver, and the sandbox that its commands run in."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Self

from benchlock import checks
from benchlock.core.documents import read_text
from benchlock.core.errors import BenchlockError
from benchlock.core.files import shown
from benchlock.core.protocols import CommandResult
from benchlock.core.scenario import Scenario
from benchlock.core.versions import CUT_OFFS
from benchlock.sandbox import Sandbox
from benchlock.sandbox.engines import Sandboxes, open_sandbox
from benchlock.sandbox.settings import Layout
from benchlock.scorers.usercode.confinement import suite_folders
from benchlock.scorers.usercode.isolation import Isolated, Stopped
from benchlock.scorers.usercode.modules import SuiteCode
from benchlock.store.plan import SolverCode
from benchlock.suites.definition import Solver
from benchlock.suites.suite import NoSandbox, Suite, SuiteRequest

# A plan holds them whole.
_MOST_FILE_BYTES = 2**20


def with_solver(
    suite: Suite, solver: Solver, python: dict[str, str], request: SuiteRequest
) -> Suite:
    """`python` is the source of each module beside suite.yaml."""
    folder = suite.folder.resolve()
    try:
        source = {name: _read(folder, name) for name in solver.files}
        build = partial(SuiteCode, python, dict(request.versions), folder)
        code = Isolated(build, suite_folders(folder))
        [imported] = code.map(SuiteCode.used_with, [solver.function], timed=False)
        if isinstance(imported, Stopped):
            raise BenchlockError(f"{solver.function} cannot be imported: it {imported.how}")
    except BenchlockError as error:
        raise BenchlockError(f"{shown(request.path)}: solver: {error}") from None
    source, method = dict(sorted((source | imported).items())), suite.method
    text = "".join(imported.values())
    frozen = SolverCode(
        **solver.model_dump(exclude={"files"}),
        source=source,
        checks={name: request.versions[name] for name in checks.__all__ if name in text},
    )
    changed = {
        "reads_state": method.scorer.version is None,
        # A reply that is cut off ends the trial, and may be a step on the way to the answer.
        "checks": {name: number for name, number in method.checks.items() if name != CUT_OFFS},
    }
    return replace(
        suite,
        solver=frozen,
        method=method.model_copy(update=changed),
        unread=[path for path in suite.unread if path not in {suite.folder / x for x in source}],
        environment=partial(_OnDemand, Sandboxes(request.sandbox, request.hidden)),
        uses=("sandbox",),
    )


def _read(folder: Path, name: str) -> str:
    path = folder / name
    if (
        Path(name).is_absolute()
        or ".." in Path(name).parts
        or not path.resolve().is_relative_to(folder)
    ):
        raise BenchlockError(f"files: {name} lies outside the suite's folder")
    if path.is_file() and path.stat().st_size > _MOST_FILE_BYTES:
        raise BenchlockError(f"files: {name} is over 1 MiB, and the plan would hold it whole")
    return read_text(path)


@dataclass
class _OnDemand(NoSandbox):
    """A trial's sandbox starts at its first command, so a solver that runs none needs none."""

    sandboxes: Sandboxes
    cleanup: ExitStack | None = None

    @contextmanager
    def open(self, scenario: Scenario, mounts: Sequence[str] = ()) -> Iterator[Self]:
        with ExitStack() as cleanup:
            yield replace(self, cleanup=cleanup)

    def run(self, command: str) -> CommandResult:
        return self._sandbox.run(command)

    @cached_property
    def _sandbox(self) -> Sandbox:
        assert self.cleanup
        own = self.sandboxes
        opened = open_sandbox(own.engine, own.settings, Layout(hidden=own.hidden))
        return self.cleanup.enter_context(opened)
