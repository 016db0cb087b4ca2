"""The first process of a sandbox, connected to Benchlock by a socket.

However Benchlock ends, the socket closes, this process exits, and the kernel kills all others in
the sandbox. bubblewrap's --die-with-parent would end it with the thread that opened it.
"""

import re
import socket
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal

from benchlock.sandbox.base import Sandbox, SandboxError, WreckedSandboxError
from benchlock.sandbox.clock import Stopwatch, Usage
from benchlock.sandbox.process import PIPE_BYTES, POLL_S, cause_in

GRACE_S = 30
_USAGE = re.compile(rb"(asleep|busy) (\d{1,18})\n")
_TICKS_PER_S = 100  # in Linux's /proc
# Only builtins, so it still works with a full process table or a ruined file system.
# After the program's name, a `stat` file has the state first and four CPU times from place 12.
INIT_SCRIPT = """
    trap '' HUP INT QUIT TERM
    [ $$ = 1 ] || exit
    exec 2>/dev/null
    usage() {
        state=asleep ticks=0
        for file in /proc/[0-9]*/task/*/stat; do
            stat=; read -rd '' stat <"$file"; set -- ${stat##*) }
            [[ $1 = [RD] && $file != /proc/1/* ]] && state=busy && break
        done
        for file in /proc/[0-9]*/stat; do
            stat=; read -rd '' stat <"$file"; set -- ${stat##*) }
            [ $# -gt 15 ] && ticks=$((ticks + ${12} + ${13} + ${14} + ${15}))
        done
        echo $state $ticks
    }
    echo $#
    while read -r request; do
        case $request in usage) usage ;; kill) kill -KILL -1; echo ;; *) echo ;; esac
    done
"""


class InitProcess:
    def __init__(
        self,
        argv: Sequence[str],
        env: dict[str, str] | None = None,
        pass_fds: Sequence[int] = (),
        cwd: str | None = None,
    ) -> None:
        # A socket, because a pipe could be reopened through /proc and held open.
        self._line, theirs = socket.socketpair()
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        with theirs:
            self._process = subprocess.Popen(
                argv,
                stdin=theirs.fileno(),
                stdout=theirs.fileno(),
                stderr=self._errors,
                env=env,
                pass_fds=pass_fds,
                cwd=cwd,
                start_new_session=True,
            )

    def await_start(self, name: str, timeout_s: float = GRACE_S) -> bool:
        """Whether its script has any argument left."""
        if not (answer := self._answer(timeout_s)):
            raise SandboxError(f"{name} did not start: {self._complaint()}")
        return answer != b"0\n"

    def ask(self, request: Literal["ping", "kill", "usage"]) -> bytes:
        with suppress(OSError):
            self._line.sendall(f"{request}\n".encode())
        if answer := self._answer(GRACE_S):
            return answer
        if self._exits():
            raise SandboxError(f"The sandbox has stopped: {self._complaint()}")
        raise WreckedSandboxError("The sandbox runs, but its first process no longer answers")

    @property
    def has_ended_well(self) -> bool:
        return self._process.returncode == 0

    def close(self) -> None:
        # A plain close would not be seen while a forked process holds a copy of the socket.
        with suppress(OSError):
            self._line.shutdown(socket.SHUT_WR)
        self._answer(GRACE_S)  # returns when the other end closes
        if not self._exits():
            self._process.kill()
            self._process.wait()
        self._line.close()
        self._errors.close()

    def _answer(self, timeout_s: float) -> bytes:
        self._line.settimeout(POLL_S)
        clock = Stopwatch()
        with suppress(OSError):
            while clock.seconds < timeout_s:
                with suppress(TimeoutError):
                    return self._line.recv(PIPE_BYTES)
                clock.tick()
        return b""

    def _exits(self) -> bool:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(5)
        return self._process.returncode is not None

    def _complaint(self) -> str:
        self._errors.seek(0)
        return cause_in(self._errors.read(PIPE_BYTES))


class IsolatedSandbox(Sandbox):
    _init_process: InitProcess

    def stop_processes(self) -> None:
        self._init_process.ask("kill")

    def _check_alive(self) -> None:
        self._init_process.ask("ping")

    def _usage(self, process: subprocess.Popen[bytes]) -> Usage:
        """Asked inside, since a container's processes are no children of ours."""
        said = _USAGE.search(self._init_process.ask("usage"))
        return Usage(said[1] == b"asleep", int(said[2]) / _TICKS_PER_S) if said else Usage()
