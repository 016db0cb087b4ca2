"""The process in which local models run. It holds one at a time, and batches its calls."""

import gc
import json
import os
import sys
import threading
from contextlib import suppress
from functools import lru_cache
from multiprocessing.connection import Connection
from pathlib import Path
from queue import Empty, SimpleQueue

from benchlock.core.tuning import loading
from benchlock.models.encoding import Json
from benchlock.models.local.codec import ANSWERED, FAILED
from benchlock.models.local.process import Checkpoint, Needs, Task
from benchlock.models.wire import Fault

with loading():
    import torch
    import transformers.modeling_layers  # noqa: F401  # Half of a first load, done while idle.

    from benchlock.models.local.engine import Engine, prompts_of
    from benchlock.models.local.prompts import UnfitError

# Calls that are let go together arrive a few milliseconds apart.
_LULL_S = 0.02


class Worker:
    def __init__(self, pipe: Connection) -> None:
        self._pipe = pipe
        self._arrived = SimpleQueue[tuple[int, Checkpoint, Task]]()
        self._waiting: dict[int, tuple[Checkpoint, Task]] = {}
        self._engine: Engine | None = None
        self._prompts_of = lru_cache(1)(prompts_of)

    def serve(self) -> None:
        threading.Thread(target=self._receive, daemon=True).start()
        while True:
            arrived = [self._arrived.get()]
            with suppress(Empty):
                while True:
                    arrived.append(self._arrived.get(timeout=_LULL_S))
            self.work({number: (checkpoint, task) for number, checkpoint, task in arrived})

    def work(self, tasks: dict[int, tuple[Checkpoint, Task]]) -> None:
        """Answers all of them, one model after another."""
        self._waiting = tasks
        while tasks:
            oldest, _ = next(iter(tasks.values()))
            self._try(oldest, [number for number, (each, _) in tasks.items() if each == oldest])

    def _receive(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                self._arrived.put(self._pipe.recv())
        os._exit(0)  # The command has gone, and nobody wants the batch under way.

    def _try(self, checkpoint: Checkpoint, numbers: list[int]) -> None:
        """A batch that fails is halved, so only a call that fails alone is failed."""
        try:
            self._batch(checkpoint, {number: self._waiting[number][1] for number in numbers})
            return
        except Exception as error:
            failure = _explained(error, checkpoint)
        left = [number for number in numbers if number in self._waiting]
        if len(left) > 1 and self._engine:
            self._try(checkpoint, left[::2])
            self._try(checkpoint, left[1::2])
        else:
            for number in left:
                self._answer(number, failure)

    def _batch(self, checkpoint: Checkpoint, tasks: dict[int, Task]) -> None:
        for number, task in tasks.items():
            if isinstance(task, Needs):
                prompts = self._prompts_of(checkpoint)
                if task.chat:
                    prompts.require_chat()
                if task.tools:
                    prompts.require_tools()
                self._answer(number, {})
            elif task is None:
                self._loaded(checkpoint)
                self._answer(number, {})
        if bodies := {number: task for number, task in tasks.items() if isinstance(task, bytes)}:
            self._loaded(checkpoint).answer(bodies, self._answer)

    def _loaded(self, checkpoint: Checkpoint) -> Engine:
        if self._engine and self._engine.checkpoint != checkpoint:
            self._engine = None
            gc.collect()
        if self._engine is None:
            with loading():
                self._engine = Engine(checkpoint, self._prompts_of(checkpoint))
        return self._engine

    def _answer(self, number: int, reply: Json | UnfitError) -> None:
        status = ANSWERED
        if isinstance(reply, UnfitError):
            status, reply = FAILED, {"fault": reply.fault, "message": str(reply)}
        del self._waiting[number]
        self._pipe.send((number, status, json.dumps(reply, ensure_ascii=False).encode()))


def _explained(error: Exception, checkpoint: Checkpoint) -> UnfitError:
    """Without a traceback, which would hold on to the failed batch's memory."""
    if isinstance(error, UnfitError):
        return UnfitError(str(error), error.fault)
    if isinstance(error, FloatingPointError):
        return UnfitError("its output is not a number; try `dtype: float32`", Fault.INFERENCE)
    if isinstance(error, torch.OutOfMemoryError | MemoryError) or "allocate memory" in str(error):
        return UnfitError("there is not enough memory for it", Fault.CONTEXT)
    said = " ".join(str(error).split())
    if "trust_remote_code" in said:
        said = "it needs code of its own; if you trust that, set extra_body.trust_remote_code"
    # Records are published, and should name no folder of this machine.
    said = said.replace(str(checkpoint.folder), checkpoint.name).replace(str(Path.home()), "~")
    return UnfitError(f"{type(error).__name__}: {said:.400}", Fault.INFERENCE)


if __name__ == "__main__":
    Worker(Connection(int(sys.argv[1]))).serve()
