"""The parts of a trial: scenario, solver, transcript, observers, record, scorer, verdict."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol

from benchlock.core.launch import AgentRun, Launch
from benchlock.core.likelihood import Likelihood, Pair
from benchlock.core.message import Message, Tool
from benchlock.core.scenario import Scenario
from benchlock.core.transcript import Observation, Transcript
from benchlock.core.verdict import Verdict


class CallError(Exception):
    """A call failed for good. Unless the solver catches it, the trial is lost."""

    def __init__(self, fault: str, message: str) -> None:
        super().__init__(message)
        self.fault = fault


USED_MODEL = "used_model"
"""The fault of a trial that was lost through a model which is not under test."""

RUN_COMMAND = "run_command"
"""A transcript's name for the tool behind `Context.run`, whatever an agent calls its own."""


@dataclass(frozen=True)
class CommandResult:
    stdout: str = ""
    stderr: str = ""
    exit_code: int | None = None
    """None after a timeout, and where an imported trial does not say."""
    timed_out: bool = False
    truncated: bool = False
    duration_ms: int | None = None


class Context(Protocol):
    """All that a solver or an observer may touch in one trial."""

    def ask(
        self,
        messages: Sequence[Message],
        tools: Sequence[Tool] = (),
        *,
        model: str | None = None,
        only: bool = False,
    ) -> Message:
        """A reply of the named model, or else of the one under test. It may raise CallError.

        The call is reserved, retried and recorded. With `only`, this reply is the whole
        transcript, and one record holds the trial.
        """

    def likelihood(self, pairs: Sequence[Pair]) -> list[Likelihood]:
        """Of each pair, by the model under test. Its one call is the whole trial."""

    def run(
        self, command: str, files: Mapping[str, str] | None = None, timeout_s: float | None = None
    ) -> CommandResult:
        """In the trial's sandbox, with secrets removed from the output.

        With `files`, it runs for up to `timeout_s` in a fresh sandbox that holds only those.
        """

    def launch(self, launch: Launch) -> AgentRun:
        """An outside agent, in the trial's sandbox. Its calls are metered as those of `ask` are."""


class Solver(Protocol):
    def solve(self, scenario: Scenario, context: Context) -> Transcript: ...


class Observer(Protocol):
    def observe(
        self, scenario: Scenario, transcript: Transcript, context: Context
    ) -> Iterable[Observation]: ...


Scorer = Callable[[Transcript, Scenario], Verdict]


class Workspace(Protocol):
    """One trial's sandbox, set up for its scenario. SandboxError makes the trial lost."""

    def run(self, command: str) -> CommandResult: ...

    def script(self, baseline: str) -> Sequence[str]:
        """A baseline's commands. Whatever they need is put in the sandbox first."""

    def observers(self) -> Sequence[Observer]:
        """Those that look at this sandbox once the solver has ended."""


class Environment(Protocol):
    """Where a suite's trials take place. It is pickled to reach other machines."""

    @property
    def engine(self) -> str | None: ...

    def preflight(self, scenarios: Iterable[Scenario]) -> None:
        """Prepare, and raise BenchlockError for whatever would waste a call."""

    def open(
        self, scenario: Scenario, mounts: Sequence[str] = ()
    ) -> AbstractContextManager[Workspace]:
        """`mounts` are what the solver needs to see of the host."""

    def redact(self, text: str) -> str:
        """Remove what the suite calls secret."""
