"""One trial of a task: the agent's commands, and then the verifier."""

import math
import shlex
import tempfile
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from benchlock.core.protocols import CommandResult, Context, Observer
from benchlock.core.scenario import Scenario
from benchlock.core.transcript import Observation, Transcript
from benchlock.sandbox import Sandbox, SandboxError, WreckedSandboxError
from benchlock.sandbox.clock import Stopwatch
from benchlock.scorers.observers.changes import ChangeWatcher
from benchlock.scorers.observers.verifier import ShadowRemover, Verifier
from benchlock.store.plan import ORACLE
from benchlock.suites.harbor.cheats import CHEATS
from benchlock.suites.harbor.task import TaskFolder
from benchlock.suites.harbor.variables import filled
from benchlock.suites.suite import Site

TRIAL_FOLDERS = ("/logs/agent", "/logs/artifacts", "/logs/verifier", "/solution", "/tests")

_SOLUTION_TIMEOUT_S = 3600
_PARCEL = "/logs/agent/parcel"


class HarborWorkspace:
    def __init__(
        self,
        task: TaskFolder,
        sandbox: Sandbox,
        allowed: Collection[str],
        *,
        keep_processes: bool,
        total_s: float | None,
        command_s: float,
    ) -> None:
        """Only commands use up `total_s`, so a slow provider costs the agent nothing."""
        self.facts: list[Observation] = []
        self._task = task
        self._sandbox = sandbox
        self._allowed = allowed
        self._keep_processes = keep_processes
        self._left_s, self._command_s = total_s or math.inf, command_s
        self._watchers: list[Observer] = []
        self._is_solving = False

    def prepare(self, contents: Mapping[str, dict[str, str]], guards_verifier: bool) -> None:
        for folder, files in contents.items():
            if files:
                self._lay_over(folder, files)
        self._await_health()
        if self._task.rules.records_changes:
            self._watchers.append(ChangeWatcher(self._sandbox))
        if guards_verifier and self._task.rules.removes_shadows:
            self._watchers.append(ShadowRemover(self._sandbox))

    def site(self) -> Site:
        manifest = self._task.manifest
        return Site(self._sandbox, {}, manifest.agent.timeout_sec, manifest.environment.skills_dir)

    def script(self, baseline: str) -> Sequence[str]:
        if baseline in CHEATS:
            return [CHEATS[baseline]]
        arguments = {ORACLE: "", **self._task.rules.controls}
        if baseline not in arguments:
            return []
        self._put(self._task.under("solution"), "/solution")
        self._is_solving = True
        return [f"chmod +x /solution/solve.sh && /solution/solve.sh {arguments[baseline]}".strip()]

    def run(self, command: str) -> CommandResult:
        if not self._is_solving:
            return self._run_in_time(command)
        manifest = self._task.manifest
        return self._sandbox.run(
            command,
            timeout_s=manifest.agent.timeout_sec or _SOLUTION_TIMEOUT_S,
            env={"DEBIAN_FRONTEND": "noninteractive", **self._env(manifest.solution.env)},
        )

    def observers(self) -> Sequence[Observer]:
        verifier = self._task.manifest.verifier
        put_tests = partial(self._put, self._task.under("tests"), "/tests")
        last = Verifier(self._sandbox, put_tests, verifier.timeout_sec, self._env(verifier.env))
        return [self, *self._watchers, last]

    def observe(
        self, scenario: Scenario, transcript: Transcript, context: Context
    ) -> Iterator[Observation]:
        """Stops what the agent left running, so that the files hold still for later observers."""
        yield from self.facts
        if not self._keep_processes:
            self._sandbox.stop_processes()
        if self._sandbox.run("true", timeout_s=60).exit_code != 0:
            raise WreckedSandboxError("No command can start in the working folder any more")

    def _run_in_time(self, command: str) -> CommandResult:
        if self._left_s <= 0:
            return CommandResult("", "the task's time is up\n", None, True, False, 0)
        clock, limit_s = Stopwatch(), min(self._command_s, self._left_s)
        result = self._sandbox.run(command, timeout_s=limit_s, clock=clock)
        self._left_s -= clock.seconds
        return result

    def _await_health(self) -> None:
        if (check := self._task.manifest.environment.healthcheck) is None:
            return
        grace_ends, failures = time.monotonic() + check.start_period_sec, 0
        while self._sandbox.run(check.command, timeout_s=check.timeout_sec).exit_code != 0:
            failures += time.monotonic() >= grace_ends
            if failures >= max(check.retries, 1):
                raise SandboxError(f"the health check of {self._task.id} failed")
            time.sleep(max(check.interval_sec, 0))

    def _lay_over(self, folder: str, files: dict[str, str]) -> None:
        """Unlike `put`, this keeps what the folder holds."""
        self._put(files, _PARCEL)
        moved = self._sandbox.run(f"cp -R {_PARCEL}/. {shlex.quote(folder)} && rm -r {_PARCEL}")
        if moved.exit_code != 0:
            raise SandboxError(f"Cannot copy the task's files to {folder}: {moved.stderr.strip()}")

    def _put(self, files: dict[str, str], inside: str) -> None:
        """Through a copy, so that only files which the digest covers arrive."""
        with tempfile.TemporaryDirectory() as staging:
            self._task.copy(files, Path(staging))
            self._sandbox.put(Path(staging), inside)

    def _env(self, table: Mapping[str, str]) -> dict[str, str]:
        return filled(self._task, table, self._allowed)
