"""What every kind of suite provides."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, Self, runtime_checkable

from benchlock.core.protocols import Environment, Observer
from benchlock.core.scenario import Scenario
from benchlock.core.transcript import Transcript
from benchlock.core.versions import NEWEST, SHELL_LOOP, Versions
from benchlock.sandbox import CommandResult, Sandbox, SandboxError, SandboxSettings
from benchlock.store.plan import Condition, Kind, Method, SolverCode, ToolUnderTest
from benchlock.store.scenarios import Scenarios
from benchlock.store.source import Source
from benchlock.store.store import Store

SHELL_SETTINGS = (SHELL_LOOP, "max_turns", "sandbox")


@dataclass(frozen=True)
class Played:
    """The baselines' work on one scenario."""

    transcripts: Mapping[str, Transcript]
    oracle_again: Callable[[], Transcript]


@dataclass(frozen=True)
class Site:
    """Where an outside agent works, and what its task gives it."""

    sandbox: Sandbox
    env: Mapping[str, str] = field(default_factory=dict)
    timeout_s: float | None = None
    skills_dir: str | None = None


@runtime_checkable
class HasSite(Protocol):
    def site(self) -> Site: ...


class NoSandbox:
    """The environment, and the workspace, of a suite that only asks."""

    engine = None

    def preflight(self, scenarios: Iterable[Scenario]) -> None:
        pass

    def open(self, scenario: Scenario, mounts: Sequence[str] = ()) -> AbstractContextManager[Self]:
        return nullcontext(self)

    def redact(self, text: str) -> str:
        return text

    def run(self, command: str) -> CommandResult:
        raise SandboxError("this suite has no sandbox")

    def script(self, baseline: str) -> Sequence[str]:
        return ()

    def observers(self) -> Sequence[Observer]:
        return ()


@dataclass(frozen=True)
class Thresholds:
    """The lowest passing scores that a suite asks of the gate, as shares from 0 to 1."""

    default: float | None
    per_model: Mapping[str, float]
    informational: bool
    """A score below its threshold is reported, and blocks nothing."""


@dataclass(frozen=True)
class Wording:
    """What a condition changes in the way that a suite asks its questions."""

    prompt: str | None
    options: Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class SuiteRequest:
    path: Path
    name: str = ""
    """As the experiment writes it."""
    member: str = ""
    """What a battery calls it."""
    store: Store | None = None
    """The experiment's, whose plan may spare a loader its work."""
    options: Mapping[str, Any] = field(default_factory=dict)
    dev: bool = False
    sandbox: SandboxSettings = field(default_factory=SandboxSettings)
    hidden: Sequence[Path] = ()
    """Folders that no agent may see."""
    conditions: Sequence[Condition] = ()
    """The experiment's own, if it has any."""
    wordings: Mapping[str, Wording] = field(default_factory=dict)
    """By condition."""
    tool: ToolUnderTest | None = None
    """What a bound plan knows of the tool under test. Given that, loading runs nothing."""
    frozen_case_bytes: int = 0
    """The largest case of a bound plan, which may be older than the limit on images."""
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
    unread: Collection[Path] = ()
    """Those of its files that only lie beside it."""
    linked: Collection[Path] = ()
    """The files outside `folder` that it names with file://."""
    sources: Mapping[str, Source] = field(default_factory=dict)
    """The data sets that it was made from, by name. Here a loader says that one is gated."""
    dev_cases: Sequence[Path] = ()
    answer_schema: dict[str, Any] | None = None
    wrong_answers: Mapping[str, Callable[[Scenario], str]] = field(default_factory=dict)
    has_dev_cases: bool = False
    id_column: str = "id"
    warnings: Sequence[str] = ()
    members: Mapping[str, "Suite"] = field(default_factory=dict)
    """A battery's suites, by name. It has no files but theirs."""

    environment: Callable[[], Environment] = NoSandbox
    uses: Collection[str] = ()
    """Those of `SHELL_SETTINGS` that reach its trials, and that a plan must therefore freeze."""
    tool: ToolUnderTest | None = None
    solver: SolverCode | None = None
    tool_change: Callable[[], str | None] = lambda: None
    """Asks the installed tool, and says how it differs from `tool`."""
    tool_build: Callable[[], str | None] = lambda: None
    """A hash of the installed tool, if it can be seen from here."""
    rules: Callable[[Scenario, Played], Sequence[str]] = lambda scenario, played: ()
    """Further faults for `check`."""
    cheats: Sequence[str] = ()
    """Scripts that `check` plays as it does baselines, and that must earn no task's reward."""

    # What the suite's own file asks for. An experiment's keys win.
    repeats: int = 1
    conditions: Mapping[str, Condition] = field(default_factory=dict)
    models: Sequence[str] = ()
    concurrency: int | None = None
    thresholds: Thresholds | None = None
