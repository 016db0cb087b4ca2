"""Calling a user's function in processes of its own, which can be stopped and replaced."""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from importlib.resources import files
from multiprocessing.connection import Pipe

from benchlock.core.errors import BenchlockError
from benchlock.core.variables import variables
from benchlock.models import CODECS, Failure, Fault
from benchlock.models.application import Application
from benchlock.models.connection import MAX_REPLY_BYTES, Exchange, OnChunk
from benchlock.models.function import FAILED, RETURNED

_HOST = files("benchlock.models") / "application_host.py"
# Importing may load an index or a model.
_IMPORT_LIMIT_S = 600
_EXIT_LIMIT_S = 2


class _StoppedError(Exception):
    """The process gave no reply, and has been ended."""


class FunctionPool:
    """It stands where a model has its `Connection`. Each call in flight has a process."""

    def __init__(self, application: Application, timeout_s: float, decoding: int) -> None:
        self._application, self._timeout_s, self._decoding = application, timeout_s, decoding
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
        outcome = CODECS["python"].decode(status, reply, self._decoding)
        return Exchange(status, reply, outcome, _ms_since(began))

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
        self._variables = variables()
        printed, printing = os.pipe()
        self._relay = threading.Thread(target=self._pass_on, args=(printed,), daemon=True)
        self._relay.start()
        with theirs, os.fdopen(printing, "wb") as output:
            # -B, or an edit within the second of the last import could go unseen by its cache.
            python = [sys.executable, "-B", "-P", "-u", str(_HOST)]
            self._process = subprocess.Popen(
                [*python, str(theirs.fileno()), *application.entry],
                cwd=application.root,
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                env=self._variables,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )

    def _pass_on(self, printed: int) -> None:
        """What it prints may end in a public log."""
        with os.fdopen(printed, "rb") as lines:
            while line := lines.readline(MAX_REPLY_BYTES):
                with suppress(OSError), os.fdopen(2, "wb", closefd=False) as terminal:
                    terminal.write(self._variables.secrets.redact_bytes(line))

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
        status = int(reply[:3])
        return status, self._variables.secrets.redact_bytes(reply[3:], is_failure=status == FAILED)

    def end(self, patience_s: float) -> int:
        """Ends the process and all that it started. Returns its exit status."""
        self._pipe.close()
        with self._process:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(patience_s)
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._relay.join(_EXIT_LIMIT_S)
        return self._process.returncode


def _ms_since(began: float) -> int:
    return round((time.monotonic() - began) * 1000)
