"""Collecting a child process's output, bounded in time and size."""

import os
import re
import select
import selectors
import subprocess
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from benchlock.sandbox.clock import Stopwatch, Usage

# Output past the limit is read and dropped, so that a talkative build can finish.
# A command is stopped once this much has been dropped.
ENDLESS_BYTES = 64 << 20
PIPE_BYTES = 1 << 20
POLL_S = 0.02
# Docker and Podman follow an error with a pointer to their help.
_NO_CAUSE = re.compile(r"(?m)^((Run|See) '.* --help'|Usage:|errors pretty printing).*")
_ERROR = re.compile(r"(?m)^(?:docker|Error|ERROR)\b.*(?:\n[ \t]+\S.*)*")


Until = Callable[[], bool]
"""Asked while a command runs. True ends it as a timeout does."""


@dataclass(frozen=True)
class TimeLimit:
    """How long a command may go on."""

    timeout_s: float
    clock: Stopwatch
    until: Until

    def has_run_out(self, usage: Callable[[], Usage]) -> bool:
        self.clock.tick(usage)
        return self.clock.seconds >= self.timeout_s or self.until()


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


def cause_in(stderr: bytes) -> str:
    """Why an engine failed: its last error with the lines indented under it, or its last line."""
    said = _NO_CAUSE.sub("", decode(stderr))
    errors = _ERROR.findall(said)
    return " ".join(errors[-1].split()) if errors else last_line(said.encode())


def collect(
    process: subprocess.Popen[bytes],
    time_limit: TimeLimit,
    limit: int,
    stop: Callable[[], None],
    usage: Callable[[], Usage],
) -> Output:
    """Read until the process exits, even if a child of it still holds the pipes."""
    assert process.stdout and process.stderr
    kept = {process.stdout.fileno(): bytearray(), process.stderr.fileno(): bytearray()}
    discarded = 0
    exited = False
    with selectors.DefaultSelector() as pipes:
        for descriptor in kept:
            pipes.register(descriptor, selectors.EVENT_READ)
        while not exited and discarded < ENDLESS_BYTES and not time_limit.has_run_out(usage):
            if not pipes.get_map():
                with suppress(subprocess.TimeoutExpired):
                    process.wait(POLL_S)
            exited = process.poll() is not None
            for key, _ in pipes.select(0 if exited else POLL_S):
                chunk = os.read(key.fd, PIPE_BYTES)
                room = limit - len(kept[key.fd])
                kept[key.fd] += chunk[:room]
                discarded += len(chunk[room:])
                if not chunk:
                    pipes.unregister(key.fd)
    time_limit.clock.stop()
    if exited:
        for descriptor in filter(_has_writer, kept):
            threading.Thread(target=_drain, args=[os.dup(descriptor)], daemon=True).start()
    else:
        stop()
        with suppress(subprocess.TimeoutExpired):
            process.wait(1)
        process.kill()
    status = process.wait()
    timed_out = not exited and discarded < ENDLESS_BYTES
    stdout, stderr = map(bytes, kept.values())
    exit_code = status if status >= 0 else 128 - status
    return Output(stdout, stderr, None if timed_out else exit_code, discarded > 0)


def _has_writer(descriptor: int) -> bool:
    poll = select.poll()
    poll.register(descriptor, select.POLLHUP)
    return not poll.poll(0)


def _drain(descriptor: int) -> None:
    """A job in the background would die at its next line of output if nobody read it."""
    with open(descriptor, "rb", buffering=0) as pipe:
        dropped = 0
        while dropped < ENDLESS_BYTES and (chunk := pipe.read(PIPE_BYTES)):
            dropped += len(chunk)
