"""What every kind of suite provides."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from benchlock.core.scenario import Scenario
from benchlock.sandbox import CommandResult, SandboxSettings
from benchlock.store.plan import Condition, Kind, Method
from benchlock.store.scenarios import Scenarios
from benchlock.versions import NEWEST, Versions

REDACTED = "[redacted]"
# Shorter values, such as "1", would blot out ordinary output.
SHORTEST_SECRET = 8

Trace = Mapping[str, Any]
"""An agent's trial, as docs/agents.md describes it. It is the answer that its scorer gets."""


class Workspace(Protocol):
    """One trial's sandbox, set up for its scenario. SandboxError makes the trial lost."""

    def run(self, command: str) -> CommandResult: ...

    def script(self, baseline: str) -> Sequence[str]:
        """A baseline's commands. Whatever they need is put in the sandbox first."""

    def inspect(self) -> dict[str, Any]:
        """Once the agent has finished: all that scoring needs to know of the sandbox, as JSON."""


class Environment(Protocol):
    """Where a suite's agents work. It is pickled to reach other machines."""

    @property
    def engine(self) -> str: ...

    def preflight(self, scenarios: Sequence[Scenario]) -> None:
        """Prepare, and raise BenchlockError for whatever would waste a call."""

    def open(self, scenario: Scenario) -> AbstractContextManager[Workspace]: ...

    def redact(self, text: str) -> str:
        """Remove what the suite calls secret."""


@dataclass(frozen=True)
class Thresholds:
    """The lowest passing scores that a suite asks of the gate, as shares from 0 to 1."""

    default: float | None
    per_model: Mapping[str, float]
    informational: bool
    """A score below its threshold is reported, and blocks nothing."""


@dataclass(frozen=True, kw_only=True)
class SuiteRequest:
    path: Path
    options: Mapping[str, Any] = field(default_factory=dict)
    dev: bool = False
    sandbox: SandboxSettings = field(default_factory=SandboxSettings)
    hidden: Sequence[Path] = ()
    """Folders that no agent may see."""
    conditions: Sequence[Condition] = ()
    """The experiment's own, if it has any."""
    tool: Mapping[str, Any] | None = None
    """What a bound plan knows of the tool under test. Given that, loading runs nothing."""
    versions: Versions = field(default_factory=lambda: NEWEST)
    """Of every built-in part: the newest, but for those that the experiment's plan froze."""


@dataclass(frozen=True, kw_only=True)
class Suite:
    kind: Kind
    scenarios: Scenarios
    method: Method
    folder: Path
    files: Sequence[Path]
    """Its source, all under `folder`, for scanning and publishing."""
    answer_schema: dict[str, Any] | None = None
    wrong_answers: Mapping[str, Callable[[Scenario], str]] = field(default_factory=dict)
    has_dev_cases: bool = False
    warnings: Sequence[str] = ()

    # Agent suites only.
    environment: Callable[[], Environment] | None = None
    tool: dict[str, Any] | None = None
    rules: Callable[[Mapping[str, Mapping[str, Trace]]], list[str]] | None = None
    """Further faults for `check`, given the baselines' traces by baseline and scenario."""

    # What the suite's own file asks for. An experiment's keys win.
    repeats: int = 1
    conditions: Mapping[str, Condition] = field(default_factory=dict)
    models: Sequence[str] = ()
    concurrency: int | None = None
    thresholds: Thresholds | None = None
