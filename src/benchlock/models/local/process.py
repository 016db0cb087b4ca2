"""Calling local models in a process of their own, which has every core and can run out of memory.

One such process serves all the local models of a command, so torch is imported once.
"""

import itertools
import json
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from importlib.util import find_spec
from multiprocessing.connection import Pipe
from pathlib import Path
from typing import NamedTuple

from benchlock.core.errors import BenchlockError
from benchlock.core.variables import variables
from benchlock.models import CODECS
from benchlock.models.connection import Exchange, OnChunk
from benchlock.models.local.codec import ANSWERED, FAILED

_SETTINGS = {
    "HF_HUB_OFFLINE": "1",  # It is given a folder, and has nothing to fetch.
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
    "TRANSFORMERS_VERBOSITY": "error",
    # Or glibc would give each layer's activations back to the system, and fault them in again.
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**28),
}


class Checkpoint(NamedTuple):
    name: str
    folder: Path
    dtype: str | None = None
    trust_remote_code: bool = False
    use_safetensors: bool = True


class Needs(NamedTuple):
    """A question to the worker: whether a model's tokenizer can spell such requests."""

    chat: bool
    tools: bool


Task = bytes | Needs | None
"""A request's body, a question, or None to load the model."""


def is_installed() -> bool:
    return all(map(find_spec, ("torch", "transformers")))


class _Worker:
    """Safe to share between threads."""

    def __init__(self) -> None:
        self._pipe, theirs = Pipe()
        with theirs:
            module = ["-m", "benchlock.models.local.worker"]
            self._process = subprocess.Popen(
                [sys.executable, "-P", *module, str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=2,
                env={**variables(), **_SETTINGS},
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # Ctrl-C lets the calls in flight finish.
            )
        self._numbers = itertools.count()
        self._waiting: dict[int, Future[tuple[int, bytes]]] = {}
        self._sending = threading.Lock()
        self.last_words: bytes | None = None
        self._receiver = threading.Thread(target=self._receive, daemon=True)
        self._receiver.start()

    def ask(self, checkpoint: Checkpoint, task: Task) -> tuple[int, bytes]:
        """It has no time limit, since most of a call's time is spent waiting for its turn."""
        reply = Future[tuple[int, bytes]]()
        with self._sending:
            if self.last_words:
                return FAILED, self.last_words
            self._waiting[number := next(self._numbers)] = reply
            with suppress(OSError):  # The receiver tells of a process that has ended.
                self._pipe.send((number, checkpoint, task))
        return reply.result()

    def require(self, checkpoint: Checkpoint, task: Needs | None) -> None:
        status, reply = self.ask(checkpoint, task)
        if status != ANSWERED:
            raise BenchlockError(f"{checkpoint.name} cannot run: {json.loads(reply)['message']}")

    def end(self) -> None:
        self._process.kill()
        self._receiver.join()
        self._pipe.close()

    def _receive(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                number, status, reply = self._pipe.recv()
                self._waiting.pop(number).set_result((status, reply))
        status = self._process.wait()
        how = (
            "was killed, most likely for memory" if status == -9 else f"ended with status {status}"
        )
        with self._sending:
            self.last_words = json.dumps({"message": f"the model's process {how}"}).encode()
            for waiting in self._waiting.values():
                waiting.set_result((FAILED, self.last_words))


class _Sharing:
    """The worker starts when it is first wanted, and ends when its last user leaves."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._worker: _Worker | None = None

    @contextmanager
    def kept(self) -> Iterator[None]:
        with self._lock:
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if self._worker and not self._users:
                    self._worker.end()
                    self._worker = None

    def started(self) -> _Worker:
        """Only inside `kept`. A model that killed the process does not stop the next one."""
        if not is_installed():
            raise BenchlockError("`provider: transformers` needs Benchlock's `transformers` extra")
        with self._lock:
            if self._worker is None or self._worker.last_words:
                self._worker = _Worker()
            return self._worker


WORKER = _Sharing()


class LocalModel:
    """A local model's counterpart of a `Connection`."""

    def __init__(self, checkpoint: Checkpoint, decoding: int) -> None:
        self._checkpoint, self._decoding = checkpoint, decoding
        with ExitStack() as opening:
            opening.enter_context(WORKER.kept())
            self._worker = WORKER.started()
            self._worker.require(checkpoint, None)
            self._opened = opening.pop_all()

    def close(self) -> None:
        self._opened.close()

    def post(
        self, body: bytes, *, stream: bool = False, on_chunk: OnChunk | None = None
    ) -> Exchange:
        began = time.monotonic()
        status, reply = self._worker.ask(self._checkpoint, body)
        reply = variables().secrets.redact_bytes(reply, is_failure=status == FAILED)
        outcome = CODECS["transformers"].decode(status, reply, self._decoding)
        return Exchange(status, reply, outcome, round((time.monotonic() - began) * 1000))
