"""The sandbox interface. An engine only says how to start, enter, clear and close one."""

import os
import shlex
import socket
import subprocess
import tempfile
import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from benchlock.core.errors import BenchlockError
from benchlock.core.protocols import CommandResult
from benchlock.core.variables import variables as host_variables
from benchlock.sandbox import files
from benchlock.sandbox.clock import Stopwatch, Usage, never
from benchlock.sandbox.process import Output, TimeLimit, Until, collect, decode, last_line
from benchlock.sandbox.settings import Layout, SandboxSettings

FILE_TIMEOUT_S = 120
_LONGEST_ARGUMENT = 128 << 10  # in Linux
# Printed before anything else, to tell a command's exit status from the engine's.
STARTED = "+"
# The command and its variables arrive on stdin, which keeps secrets out of the process list.
RUN_STDIN = 'IFS= read -rd "" script; eval "$script"'


class SandboxError(BenchlockError):
    """The infrastructure failed, so the trial is lost."""


class WreckedSandboxError(SandboxError):
    """The sandbox still runs, but the commands run in it have left it unusable."""


class Sandbox(ABC):
    """One trial's files and processes. Paths inside are absolute, or relative to `workdir`."""

    # Whether a command can damage the programs that later commands need in order to start.
    _system_is_writable = False

    def __init__(self, settings: SandboxSettings, layout: Layout) -> None:
        self.workdir = layout.workdir
        self._settings = settings
        self._layout = layout
        self._used = False
        self._host_env = host = dict(host_variables())
        self._passed = {name: host[name] for name in settings.pass_env if name in host}

    @abstractmethod
    def start(self, cleanup: ExitStack) -> None:
        """Bring the sandbox up, and register how to take it down."""

    @abstractmethod
    def stop_processes(self) -> None:
        """Kill whatever earlier commands left running."""

    @abstractmethod
    def _check_alive(self) -> None:
        """Raise SandboxError if the sandbox is gone."""

    @abstractmethod
    def _spawn(self, argv: list[str], stdin: IO[bytes]) -> subprocess.Popen[bytes]:
        """Start a program inside, with its output on pipes."""

    @abstractmethod
    def _usage(self, process: subprocess.Popen[bytes]) -> Usage:
        """What the command that `process` runs is doing now."""

    def run(
        self,
        command: str,
        *,
        timeout_s: float | None = None,
        env: Mapping[str, str] | None = None,
        until: Until = never,
        clock: Stopwatch | None = None,
    ) -> CommandResult:
        """Run `bash -c command` in `workdir`. A timeout kills every process in the sandbox."""
        if "\0" in command:
            return CommandResult("", "bash: a command cannot contain NUL\n", 126, False, False, 0)
        began = time.monotonic()
        timeout_s = self._settings.command_timeout_s if timeout_s is None else timeout_s
        output = self._bash(
            RUN_STDIN,
            stdin=self._script(command, env or {}).encode(errors="replace"),
            limit=self._settings.max_output_bytes,
            time_limit=TimeLimit(timeout_s, clock or Stopwatch(), until),
        )
        self._used = True
        return CommandResult(
            stdout=decode(output.stdout),
            stderr=decode(output.stderr),
            exit_code=output.exit_code,
            timed_out=output.exit_code is None,
            truncated=output.truncated,
            duration_ms=round((time.monotonic() - began) * 1000),
        )

    def listen(self) -> socket.socket:
        """A socket that commands can connect to at 127.0.0.1, and that is served from here."""
        return socket.create_server(("127.0.0.1", 0))

    def put(self, source: Path, inside: str) -> None:
        """Make a folder hold a writable copy of a host folder's contents, and nothing else."""
        try:
            packed = files.pack(source)
        except OSError as error:
            raise SandboxError(f"Cannot copy {source} into the sandbox: {error}") from error
        self._rewrite(files.PUT, inside, packed)

    def reset(self, inside: str) -> None:
        """Make `inside` an empty folder, whatever is there now."""
        self._rewrite(files.RESET, inside)

    def read(self, inside: str, limit: int) -> bytes | None:
        """The first `limit` bytes of a regular file, or None if there is none to read."""
        return self.read_all({inside: limit}).get(inside)

    def read_all(self, limits: Mapping[str, int]) -> dict[str, bytes]:
        """Those that `read` would find, by one command, as a container starts each slowly."""
        mark = uuid.uuid4().hex
        wanted = (each for path in limits for each in (self._locate(path), str(limits[path])))
        room = sum(limit + 3 * len(mark) for limit in limits.values())
        parts = self._bash(files.READ, mark, *wanted, limit=room).stdout.split(mark.encode())
        found = zip(limits, parts[::2], parts[1::2], strict=False)
        return {path: content for path, content, status in found if status == b"0"}

    def exists(self, inside: str) -> bool:
        return self._bash(files.EXISTS, self._locate(inside)).exit_code == 0

    def snapshot(self, inside: str) -> dict[str, bytes]:
        """Regular files of up to 1 MiB under a folder, by relative path, 64 MiB at most."""
        output = self._bash(files.SNAPSHOT, self._locate(inside), limit=files.SNAPSHOT_BYTES)
        return files.unpack(output.stdout)

    def _locate(self, inside: str) -> str:
        return str(PurePosixPath(self.workdir, inside))

    def _folders_to(self, inside: str) -> list[str]:
        folder = PurePosixPath(os.path.normpath(self._locate(inside)))
        return [str(step) for step in (*reversed(folder.parents), folder)]

    def _limits(self) -> list[str]:
        """Shell lines that limit a command, beyond what the engine does itself."""
        return ["ulimit -c 0", f"ulimit -f {self._settings.disk_mb * 1024}"]

    def _script(self, command: str, env: Mapping[str, str]) -> str:
        variables = {**self._passed, **self._layout.env, **env}
        front = "".join(f"{folder}:" for folder in self._layout.path)
        fits = len(command.encode(errors="replace")) < _LONGEST_ARGUMENT
        start = 'exec -a bash "$BASH" -c' if fits else "unset script; eval"
        return "\n".join(
            [
                "exec </dev/null",
                # Setting a limit fails only where a stricter one is in force already.
                *(f"{line} 2>/dev/null" for line in self._limits()),
                f"cd {shlex.quote(self.workdir)} || exit",
                "unset OLDPWD",
                'export LANG="${LANG:-C.UTF-8}"',
                *(f"export {shlex.quote(f'{name}={value}')}" for name, value in variables.items()),
                f'export PATH={shlex.quote(front)}"$PATH"',
                f"{start} -- {shlex.quote(command)}",
            ]
        )

    def _rewrite(self, script: str, inside: str, stdin: bytes = b"") -> None:
        output = self._bash(script, *self._folders_to(inside), stdin=stdin)
        if output.exit_code != 0:
            error = WreckedSandboxError if self._used else SandboxError
            raise error(f"Cannot replace {inside} in the sandbox: {last_line(output.stderr)}")

    def _bash(
        self,
        script: str,
        *arguments: str,
        stdin: bytes = b"",
        limit: int = 4096,
        time_limit: TimeLimit | None = None,
    ) -> Output:
        time_limit = time_limit or TimeLimit(FILE_TIMEOUT_S, Stopwatch(), never)
        argv = ["bash", "-c", f"printf {STARTED}; printf {STARTED} >&2; {script}", "bash"]
        for _ in range(2):
            output = self._execute([*argv, *arguments], stdin, limit + len(STARTED), time_limit)
            if output.stdout.startswith(STARTED.encode()):
                if output.exit_code:
                    self._check_alive()  # it may have been the sandbox that failed
                stderr = output.stderr.removeprefix(STARTED.encode())
                return replace(output, stdout=output.stdout[len(STARTED) :], stderr=stderr)
            # Leftover processes may have used up the sandbox's share. Nothing ran, so try again.
            self.stop_processes()
            if output.exit_code is None:
                return output
        if self._system_is_writable and self._used:
            return replace(output, stdout=b"", exit_code=126)
        raise SandboxError(f"Cannot start a command in the sandbox: {last_line(output.stderr)}")

    def _execute(self, argv: list[str], stdin: bytes, limit: int, time_limit: TimeLimit) -> Output:
        try:
            with tempfile.TemporaryFile() as feed:
                feed.write(stdin)
                feed.seek(0)
                with self._spawn(argv, feed) as process:
                    usage = partial(self._usage, process)
                    try:
                        return collect(process, time_limit, limit, self.stop_processes, usage)
                    finally:
                        process.kill()
        except OSError as error:
            raise SandboxError(f"Cannot start a command in the sandbox: {error}") from error
