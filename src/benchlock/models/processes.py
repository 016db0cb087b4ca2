"""Calling a user's function in processes of its own, which can be stopped and replaced."""

import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from contextlib import ExitStack, closing, suppress
from importlib.resources import files
from multiprocessing.connection import Pipe
from pathlib import Path
from typing import Any, Protocol

from benchlock.core.console import note
from benchlock.core.errors import BenchlockError
from benchlock.core.variables import variables
from benchlock.models import CODECS, Failure, Fault
from benchlock.models.application import Application
from benchlock.models.connection import MAX_REPLY_BYTES, Exchange, OnChunk
from benchlock.models.function import FAILED, RETURNED
from benchlock.models.gateway.server import OUTSIDE_TRIAL, Visit, serving
from benchlock.models.gateway.variables import past_proxies, replaced_variables

_HOST = files("benchlock.models") / "application_host.py"
# Importing may load an index or a model.
_IMPORT_LIMIT_S = 600
_EXIT_LIMIT_S = 2
_TICK_S = 0.1


class _StoppedError(Exception):
    """The process gave no reply, and has been ended."""


class Gateway(Protocol):
    """Takes the model calls of one trial."""

    def answer(self, visit: Visit, key: str) -> None: ...

    @property
    def is_with_model(self) -> bool: ...


class FunctionPool:
    """An application's counterpart of a `Connection`. Each trial in flight has a process."""

    def __init__(self, application: Application, timeout_s: float, decoding: int) -> None:
        self._application, self.timeout_s, self.decoding = application, timeout_s, decoding
        self._idle, self._untold = [self._start()], threading.Lock()

    def post(
        self, body: bytes, *, stream: bool = False, on_chunk: OnChunk | None = None
    ) -> Exchange:
        with closing(Session(self, "", {})) as session:
            return session.post(body)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().end(_EXIT_LIMIT_S)

    def take(self) -> "_Process":
        try:
            return self._idle.pop()
        except IndexError:
            return self._start()

    def give_back(self, process: "_Process") -> None:
        """Work that outlives its trial could make a call in the next, so its process is ended."""
        try:
            left = process.ask(b"", self.timeout_s)[1] if self._application.has_models else b""
        except _StoppedError:
            return
        if not left:
            self._idle.append(process)
            return
        if self._untold.acquire(blocking=False):
            note(
                f"{self._application.function} left {left.decode()} running, which could call a "
                "model in a later trial. Whenever it does, the next trial imports it anew."
            )
        process.end(_EXIT_LIMIT_S)

    def _start(self) -> "_Process":
        application = self._application
        if Application.at(application.root, application.function).source != application.source:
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


class Session:
    """One trial's turns go to one process, which may keep the conversation in its memory."""

    def __init__(
        self,
        pool: FunctionPool,
        conversation_id: str,
        inputs: Mapping[str, Any],
        gateway: Gateway | None = None,
    ) -> None:
        self._gateway = gateway
        self._pool, self._about = pool, {"conversation_id": conversation_id, "inputs": inputs}
        self._process: _Process | None = None

    def post(
        self, body: bytes, *, stream: bool = False, on_chunk: OnChunk | None = None
    ) -> Exchange:
        request = json.loads(body) | self._about | {"is_follow_up": self._process is not None}
        try:
            process = self._process = self._process or self._pool.take()
        except BenchlockError as error:
            return Exchange(None, None, Failure(Fault.NO_FUNCTION, str(error)), 0)
        began, process.gateway = time.monotonic(), self._gateway
        try:
            status, reply = process.ask(json.dumps(request).encode(), self._pool.timeout_s)
        except _StoppedError as error:
            self._process = None
            failure = Failure(Fault.FUNCTION, f"the function {error}")
            return Exchange(None, None, failure, _ms_since(began))
        finally:
            process.gateway = None
        outcome = CODECS["python"].decode(status, reply, self._pool.decoding)
        return Exchange(status, reply, outcome, _ms_since(began))

    def close(self) -> None:
        if self._process:
            self._pool.give_back(self._process)
        self._process = None


class _Process:
    """A process keeps one gateway port for life, since SDK clients are made once, at import.

    A call to that port belongs to the trial whose function is running then.
    """

    def __init__(self, application: Application) -> None:
        self.gateway: Gateway | None = None
        self._variables, self._key = variables(), f"benchlock-dummy-{secrets.token_hex(12)}"
        python = _interpreter(application)
        with ExitStack() as opened:
            listener = opened.enter_context(socket.create_server(("127.0.0.1", 0)))
            address = f"http://127.0.0.1:{listener.getsockname()[1]}"
            replaced = replaced_variables(self._variables, application, address, self._key)
            opened.enter_context(serving(listener, self._answer))
            self._start(application, python, replaced)
            self._port = opened.pop_all()

    def _start(self, application: Application, python: str, replaced: Mapping[str, str]) -> None:
        self._pipe, theirs = Pipe()
        printed, printing = os.pipe()
        self._relay = threading.Thread(target=self._pass_on, args=(printed,), daemon=True)
        self._relay.start()
        with theirs, os.fdopen(printing, "wb") as output:
            # -B, or an edit within the second of the last import could go unseen by its cache.
            command = [python, "-B", "-u", str(_HOST), str(theirs.fileno()), " ".join(replaced)]
            self._process = subprocess.Popen(
                [*command, "yes" * application.has_models, *application.entry],
                cwd=application.root,
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                env={**self._variables, **past_proxies(self._variables), **replaced},
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )

    def _answer(self, visit: Visit) -> None:
        if gateway := self.gateway:
            gateway.answer(visit, self._key)
        else:
            visit.refuse(400, OUTSIDE_TRIAL)

    def _pass_on(self, printed: int) -> None:
        """Copies the process's output to stderr without secrets, as it may end in a public log."""
        with os.fdopen(printed, "rb") as lines:
            while line := lines.readline(MAX_REPLY_BYTES):
                with suppress(OSError), os.fdopen(2, "wb", closefd=False) as terminal:
                    terminal.write(self._variables.secrets.redact_bytes(line))

    def ask(self, body: bytes | None, limit_s: float) -> tuple[int, bytes]:
        """With no body, it waits for the import."""
        try:
            if body is not None:
                self._pipe.send_bytes(body)
            if not self._has_reply_within(limit_s):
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

    def _has_reply_within(self, left_s: float) -> bool:
        """The wait for a model does not count, so that no outage makes the function late."""
        while not self._pipe.poll(min(left_s, _TICK_S)):
            left_s -= 0 if self.gateway and self.gateway.is_with_model else _TICK_S
            if left_s <= 0:
                return False
        return True

    def end(self, patience_s: float) -> int:
        """Ends the process and all that it started. Returns its exit status."""
        self._pipe.close()
        with self._process:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(patience_s)
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._relay.join(_EXIT_LIMIT_S)
        self._port.close()
        return self._process.returncode


def _interpreter(application: Application) -> str:
    """A link is not followed, since that is how Python finds its virtual environment."""
    if not (name := application.python):
        return sys.executable
    # DVC may run in a copy of the project, which has no environment beside it.
    project = variables().project
    place = (project.home if project else application.root) / Path(name).expanduser()
    if not (found := shutil.which(place if "/" in name else name)):
        raise BenchlockError(
            f"python: {name} is no program; give the interpreter's path from the project's root"
        )
    return found


def _ms_since(began: float) -> int:
    return round((time.monotonic() - began) * 1000)
