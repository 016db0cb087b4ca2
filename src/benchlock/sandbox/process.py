"""Child processes: collecting bounded output, and the keeper that a sandbox lives in."""

import os
import selectors
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

# Output past its limit is discarded, so that a talkative build can finish. This much is endless.
ENDLESS_BYTES = 64 << 20
PIPE_BYTES = 1 << 20
POLL_S = 0.02
GRACE_S = 30


@dataclass(frozen=True)
class Output:
    stdout: bytes
    stderr: bytes
    exit_code: int | None  # None after a timeout
    truncated: bool


def decode(raw: bytes) -> str:
    return raw.decode(errors="replace").replace("\0", "\ufffd")


def last_line(raw: bytes) -> str:
    return decode(raw).strip().rpartition("\n")[2] or "no message"


def collect(
    process: subprocess.Popen[bytes], timeout_s: float, limit: int, stop: Callable[[], None]
) -> Output:
    """Read until the process exits, even if a child of it still holds the pipes."""
    assert process.stdout and process.stderr
    kept = {process.stdout.fileno(): bytearray(), process.stderr.fileno(): bytearray()}
    deadline = time.monotonic() + timeout_s
    discarded = 0
    exited = False
    with selectors.DefaultSelector() as pipes:
        for descriptor in kept:
            pipes.register(descriptor, selectors.EVENT_READ)
        while not exited and discarded < ENDLESS_BYTES and time.monotonic() < deadline:
            if not pipes.get_map():
                with suppress(subprocess.TimeoutExpired):
                    process.wait(deadline - time.monotonic())
            exited = process.poll() is not None
            for key, _ in pipes.select(0 if exited else POLL_S):
                chunk = os.read(key.fd, PIPE_BYTES)
                room = limit - len(kept[key.fd])
                kept[key.fd] += chunk[:room]
                discarded += len(chunk[room:])
                if not chunk:
                    pipes.unregister(key.fd)
    if not exited:
        stop()
        with suppress(subprocess.TimeoutExpired):
            process.wait(1)
        process.kill()
    status = process.wait()
    timed_out = not exited and discarded < ENDLESS_BYTES
    stdout, stderr = map(bytes, kept.values())
    exit_code = status if status >= 0 else 128 - status
    return Output(stdout, stderr, None if timed_out else exit_code, discarded > 0)


class Keeper:
    """A sandbox's first process, on a line to us.

    However Benchlock ends, the line closes, the keeper exits, and the kernel kills the rest of its
    PID namespace. Unlike --die-with-parent, this does not depend on the thread that started it.
    """

    # Only builtins, so it still works with a full process table or a ruined file system.
    SCRIPT = """
        trap '' HUP INT QUIT TERM
        [ $$ = 1 ] || exit
        echo
        while read -r; do kill -KILL -1 2>/dev/null; echo; done
    """

    def __init__(
        self,
        argv: Sequence[str],
        env: dict[str, str] | None = None,
        pass_fds: Sequence[int] = (),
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
                start_new_session=True,
            )

    def answers(self, timeout_s: float = GRACE_S) -> bool:
        self._line.settimeout(timeout_s)
        try:
            return bool(self._line.recv(PIPE_BYTES))
        except OSError:
            return False

    def kill_others(self) -> bool:
        with suppress(OSError):
            self._line.sendall(b"\n")
        return self.answers()

    def running(self) -> bool:
        return self._process.poll() is None

    def complaint(self) -> str:
        self._errors.seek(0)
        return last_line(self._errors.read(PIPE_BYTES))

    def close(self) -> None:
        # A plain close would not be seen while a forked process holds a copy of the socket.
        with suppress(OSError):
            self._line.shutdown(socket.SHUT_WR)
        while self.answers():
            pass
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(1)
        self._process.kill()
        self._process.wait()
        self._line.close()
        self._errors.close()
