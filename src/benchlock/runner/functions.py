"""Calling a user's function in processes of its own, which can be stopped and replaced."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from importlib.resources import files
from multiprocessing.connection import Pipe

from benchlock.errors import BenchlockError
from benchlock.providers import CODECS, Failure, Fault
from benchlock.providers.connection import MAX_REPLY_BYTES, Exchange, OnChunk
from benchlock.providers.function import RETURNED
from benchlock.suites.suite import REDACTED, SHORTEST_SECRET
from benchlock.usercode.application import Application

_HOST = files("benchlock.usercode") / "application_host.py"
# Importing may load an index or a model.
_IMPORT_LIMIT_S = 600
_EXIT_LIMIT_S = 2


class _StoppedError(Exception):
    """The process gave no reply, and has been ended."""


class FunctionPool:
    """It stands where a model has its `Connection`. Each call in flight has a process."""

    def __init__(self, application: Application, timeout_s: float, keys: Sequence[str]) -> None:
        self._application, self._timeout_s = application, timeout_s
        self._secrets = [each.encode() for each in keys if len(each) >= SHORTEST_SECRET]
        self._idle = [self._start()]

    def post(
        self, body: bytes, *, stream: bool = False, on_chunk: OnChunk | None = None
    ) -> Exchange:
        try:
            process = self._take()
        except BenchlockError as error:
            return Exchange(None, None, Failure(Fault.NO_FUNCTION, str(error)), 0)
        began = time.monotonic()
        try:
            status, reply = process.ask(body, self._timeout_s)
        except _StoppedError as error:
            failure = Failure(Fault.FUNCTION, f"the function {error}")
            return Exchange(None, None, failure, _ms_since(began))
        self._idle.append(process)
        for secret in self._secrets:
            reply = reply.replace(secret, REDACTED.encode())
        return Exchange(status, reply, CODECS["python"].decode(status, reply), _ms_since(began))

    def close(self) -> None:
        while self._idle:
            self._idle.pop().end(_EXIT_LIMIT_S)

    def _take(self) -> "_Process":
        try:
            return self._idle.pop()
        except IndexError:
            return self._start()

    def _start(self) -> "_Process":
        application = self._application
        if Application.at(application.root, application.function) != application:
            raise BenchlockError(f"the source of {application.function} changed during the run")
        process = _Process(application)
        try:
            status, reply = process.ask(None, _IMPORT_LIMIT_S)
        except _StoppedError as error:
            raise BenchlockError(f"{application.function} {error} while it was imported") from None
        if status != RETURNED:
            process.end(0)
            raise BenchlockError(f"{application.function} cannot be imported: {reply.decode()}")
        return process


class _Process:
    def __init__(self, application: Application) -> None:
        self._pipe, theirs = Pipe()
        with theirs:
            # -B, or an edit within the second of the last import could go unseen by its cache.
            python = [sys.executable, "-B", "-P", str(_HOST)]
            self._process = subprocess.Popen(
                [*python, str(theirs.fileno()), *application.entry],
                cwd=application.root,
                stdin=subprocess.PIPE,
                stdout=2,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )

    def ask(self, body: bytes | None, limit_s: float) -> tuple[int, bytes]:
        """With no body, it waits for the import."""
        try:
            if body is not None:
                self._pipe.send_bytes(body)
            if not self._pipe.poll(limit_s):
                self.end(0)
                setting = " (`execution.timeout_s`)" * (body is not None)
                raise _StoppedError(f"took over {limit_s:g} s{setting}")
            reply = self._pipe.recv_bytes(MAX_REPLY_BYTES)
        except (EOFError, ConnectionError):
            raise _StoppedError(f"ended its process with status {self.end(1)}") from None
        except OSError:
            self.end(0)
            raise _StoppedError(f"returned over {MAX_REPLY_BYTES >> 20} MiB") from None
        return int(reply[:3]), reply[3:]

    def end(self, patience_s: float) -> int:
        """With whatever it started. Returns its exit status."""
        self._pipe.close()
        with self._process:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(patience_s)
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
        return self._process.returncode


def _ms_since(began: float) -> int:
    return round((time.monotonic() - began) * 1000)
