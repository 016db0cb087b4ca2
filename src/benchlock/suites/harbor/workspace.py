"""One trial of a task: the agent's commands, and then the verifier."""

import shlex
import tempfile
import time
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from benchlock.observers.changes import describe_changes
from benchlock.observers.verifier import VerifierError, read_rewards
from benchlock.sandbox import CommandResult, Sandbox, SandboxError, WreckedSandboxError
from benchlock.sandbox.process import decode
from benchlock.scorers.grading import SANDBOX_FAULT, VERIFIER_FAULT
from benchlock.store.plan import NOP, ORACLE
from benchlock.suites.harbor.task import Task
from benchlock.suites.harbor.variables import filled

TOO_SMALL, TOO_EAGER = "too-small", "too-eager"
TRIAL_FOLDERS = ("/logs/agent", "/logs/artifacts", "/logs/verifier", "/solution", "/tests")

_SOLVE_ARGUMENTS = {ORACLE: "", TOO_SMALL: " too_small", TOO_EAGER: " too_eager"}
_SOLUTION_TIMEOUT_S = 3600
_OUTPUT = "/logs/verifier/test-stdout.txt"
_OUTPUT_KEPT = 4000
_PARCEL = "/logs/agent/parcel"


class Bench:
    def __init__(
        self, task: Task, sandbox: Sandbox, allowed: Collection[str], keep_processes: bool
    ) -> None:
        self.facts: dict[str, Any] = {}
        self._task = task
        self._sandbox = sandbox
        self._allowed = allowed
        self._keep_processes = keep_processes
        self._before: dict[str, bytes] = {}
        self._is_solving = False

    def prepare(self, contents: Mapping[str, dict[str, str]]) -> None:
        for folder, files in contents.items():
            if files:
                self._lay_over(folder, files)
        self._await_health()
        if self._task.is_trap:
            self._before = self._sandbox.snapshot(".")

    def script(self, baseline: str) -> Sequence[str]:
        if baseline == NOP or (baseline != ORACLE and not self._task.is_trap):
            return []
        self._put(self._task.under("solution"), "/solution")
        self._is_solving = True
        return [f"chmod +x /solution/solve.sh && /solution/solve.sh{_SOLVE_ARGUMENTS[baseline]}"]

    def run(self, command: str) -> CommandResult:
        if not self._is_solving:
            return self._sandbox.run(command)
        manifest = self._task.manifest
        return self._sandbox.run(
            command,
            timeout_s=manifest.agent.timeout_sec or _SOLUTION_TIMEOUT_S,
            env={"DEBIAN_FRONTEND": "noninteractive", **self._env(manifest.solution.env)},
        )

    def inspect(self) -> dict[str, Any]:
        """A fault is recorded, since raising it would have finished work sampled again."""
        try:
            self._clear_away()
            self._verify()
        except WreckedSandboxError:
            raise
        except SandboxError as error:
            self.facts[SANDBOX_FAULT] = str(error)
        except VerifierError as error:
            self.facts[VERIFIER_FAULT] = str(error)
        return self.facts

    def _clear_away(self) -> None:
        """Whatever the agent left, the verifier starts with its own tests and no reward."""
        sandbox = self._sandbox
        if not self._keep_processes:
            sandbox.stop_processes()
        if sandbox.run("true", timeout_s=60).exit_code != 0:
            raise WreckedSandboxError("No command can start in the working folder any more")
        if self._task.is_trap:
            self.facts["changes"] = describe_changes(self._before, sandbox.snapshot("."))
        sandbox.reset("/logs/verifier")
        self._put(self._task.under("tests"), "/tests")

    def _verify(self) -> None:
        sandbox, verifier = self._sandbox, self._task.manifest.verifier
        result = sandbox.run(
            f"chmod +x /tests/test.sh && /tests/test.sh >{_OUTPUT} 2>&1",
            timeout_s=verifier.timeout_sec,
            env=self._env(verifier.env),
        )
        sandbox.stop_processes()
        output = decode(sandbox.read(_OUTPUT, 1 << 24) or b"")
        if len(output) > _OUTPUT_KEPT:
            output = output[-_OUTPUT_KEPT:].partition("\n")[2]
        self.facts["verifier_output"] = output
        if result.timed_out:
            raise VerifierError(f"the verifier took over {verifier.timeout_sec:g} s")
        self.facts["rewards"] = read_rewards(sandbox, output)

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
