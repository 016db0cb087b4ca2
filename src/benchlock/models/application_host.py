"""The process in which a user's function is called, one request at a time.

It is started afresh and imports nothing of Benchlock, so no label is anywhere in its memory.
The interpreter may be the application's own, and as old as Python 3.9.
"""

from __future__ import annotations

import asyncio
import importlib
import inspect
import json
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from types import FrameType
from typing import Any
from weakref import WeakSet

_RETURNED, _FAILED, _UNSUITED = 200, 500, 400
_GRACE_S = 2
_SET_CHILD_SUBREAPER = 36
# For a thread to take up work that was queued just before the function returned.
_PICK_UP_S = 0.002
# For a thread to get back to its queue, and for the loop to close the streams that were read.
_SETTLE_S = 0.05
# A thread that stands in these packages alone calls no model. The first is this file.
_HARMLESS = {"__main__", "logging", "tqdm", "posthog", "opentelemetry", "langsmith", "sentry_sdk"}
_loops: WeakSet[asyncio.AbstractEventLoop] = WeakSet()


class _UnsuitedError(Exception):
    """The function has no parameter for some part of the request."""


def main(
    descriptor: str,
    pinned: str,
    has_models: str,
    folder: str,
    repository: str,
    module: str,
    name: str,
) -> None:
    """Each reply is three digits of status and a body. An empty request asks what is at work."""
    os.set_inheritable(int(descriptor), False)
    pipe = Connection(int(descriptor))
    threading.Thread(target=_end_with_parent, args=(os.dup(0),), daemon=True).start()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    installed = [each for each in sys.path if Path(each) != Path(__file__).resolve().parent]
    sys.path[:] = [folder, str(Path.cwd()), *installed, repository]
    _pin(set(pinned.split()))
    if has_models:
        _watch_loops()
        with suppress(ImportError, AttributeError):  # Only Linux lets it adopt orphaned processes.
            importlib.import_module("ctypes").CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        # Where multiprocessing does not fork, a mere lock such as tqdm's would start a tracker,
        # which would pass for a subprocess at work.
        tracker = importlib.import_module("multiprocessing.resource_tracker")._resource_tracker
        tracker._fd = os.open(os.devnull, os.O_WRONLY)
    try:
        function = getattr(importlib.import_module(module), name)
        parameters = dict(inspect.signature(function).parameters)
    except BaseException as error:
        pipe.send_bytes(b"%d%b" % (_FAILED, _described(error)))
        return
    pipe.send_bytes(b"%d" % _RETURNED)
    # One loop for all calls, since an async client belongs to the loop that it was first used in.
    _loops.add(loop := asyncio.new_event_loop())
    while True:
        try:
            request = pipe.recv_bytes()
        except EOFError:
            return
        if request:
            pipe.send_bytes(b"%d%b" % _reply(function, parameters, json.loads(request), loop))
        else:
            pipe.send_bytes(b"%d%b" % (_RETURNED, _still_at_work(loop)))


def _pin(names: set[str]) -> None:
    """`load_dotenv(override=True)` would bring the real keys back, and lead past the gateway."""
    told: set[str] = set()

    class Pinned(type(os.environ)):  # type: ignore[misc]
        def __setitem__(self, name: str, value: str) -> None:
            if name not in names:
                super().__setitem__(name, value)
            elif value != self.get(name) and name not in told:
                told.add(name)
                sys.stderr.write(f"Benchlock: the application set {name}, which stays as it was.\n")

    os.environ.__class__ = Pinned


def _watch_loops() -> None:
    """A plain function may keep a loop of its own, whose tasks go on at its next call."""
    begin = asyncio.BaseEventLoop.__init__

    def watched(self: asyncio.BaseEventLoop) -> None:
        begin(self)
        _loops.add(self)

    asyncio.BaseEventLoop.__init__ = watched  # type: ignore[method-assign, assignment]


def _still_at_work(loop: asyncio.AbstractEventLoop) -> bytes:
    """What is left once things have settled. The gateway refuses any call meanwhile."""
    deadline = time.monotonic() + _SETTLE_S
    while True:
        is_last = time.monotonic() > deadline
        loop.run_until_complete(asyncio.sleep(_PICK_UP_S))
        if not (left := _at_work()) or is_last:
            return left


def _at_work() -> bytes:
    """What might yet call a model, if anything. Whatever is not known to be at rest counts."""
    if not all(map(_is_at_rest, sys._current_frames().values())):
        return b"a thread"
    for loop in [each for each in _loops if not each.is_closed()]:
        loop.run_until_complete(asyncio.sleep(0))
        # uvloop has neither list.
        callbacks = (*getattr(loop, "_ready", ()), *getattr(loop, "_scheduled", ()))
        if asyncio.all_tasks(loop) or not all(each.cancelled() for each in callbacks):
            return b"an asyncio task"
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
        return b"a subprocess"
    return b""


def _is_at_rest(top: FrameType) -> bool:
    frames = (frame for frame, _ in traceback.walk_stack(top))
    packages = {str(each.f_globals.get("__name__")).partition(".")[0] for each in frames}
    packages -= {"threading", "queue"}
    if "concurrent" in packages:  # A pool's thread waits in the function that holds its queue.
        is_waiting = top.f_code.co_name == "_worker" and packages == {"concurrent"}
        return is_waiting and bool(top.f_locals["work_queue"].empty())
    return bool(packages) and packages <= _HARMLESS


def _reply(
    function: Callable[..., Any],
    parameters: dict[str, inspect.Parameter],
    request: dict[str, Any],
    loop: asyncio.AbstractEventLoop,
) -> tuple[int, bytes]:
    try:
        prompt, keywords = _arguments(request, parameters)
        result = function(*prompt, **keywords, **request["arguments"])
        if inspect.isawaitable(result):
            result = loop.run_until_complete(result)
        # Only a dict's extra values are spelt out, or any object would pass for an answer.
        returned = result if isinstance(result, (str, dict)) else {"type": type(result).__name__}
        body = json.dumps(returned, ensure_ascii=False, default=lambda value: {"repr": repr(value)})
        return _RETURNED, body.encode(errors="replace")
    except _UnsuitedError as error:
        return _UNSUITED, str(error).encode()
    except BaseException as error:
        return _FAILED, b"the function raised " + _described(error)


def _arguments(
    request: dict[str, Any], parameters: dict[str, inspect.Parameter]
) -> tuple[list[str], dict[str, Any]]:
    messages, takes_all = request["messages"], "messages" in parameters
    # The first parameter takes the prompt, whatever its name, and `extra_body` has the last word.
    names = set(list(parameters)[0 if takes_all else 1 :]) - set(request["arguments"])
    keywords = {name: request[name] for name in names & {"inputs", "conversation_id"}}
    if keywords.get("inputs") == {}:
        if parameters["inputs"].default is inspect.Parameter.empty:
            raise _UnsuitedError(
                "the function takes `inputs`: list the columns that it may see under `inputs` "
                "in suite.yaml"
            )
        del keywords["inputs"]
    if takes_all:
        return [], {**keywords, "messages": messages}
    *earlier, last = messages
    remembers = "conversation_id" in keywords and request["is_follow_up"]
    if not remembers and any(each["role"] != "system" for each in earlier):
        raise _UnsuitedError("the suite holds a conversation: name the parameter `messages`")
    if earlier and earlier[0]["role"] == "system":
        if "system" not in parameters:
            raise _UnsuitedError("there is a system prompt: give the function a parameter `system`")
        keywords["system"] = earlier[0]["content"]
    return [last["content"]], keywords


def _described(error: BaseException) -> bytes:
    """On one line, with the project's own line that raised it."""
    root = f"{Path.cwd()}/"
    frames = traceback.extract_tb(error.__traceback__)
    own = [
        f" at {frame.filename.removeprefix(root)} line {frame.lineno}"
        for frame in frames
        if frame.filename.startswith(root)
        and frame.filename != __file__
        and "site-packages" not in frame.filename
    ]
    message = " ".join(str(error).replace(root, "").split())
    # Records are published, and the application's files often lie above the project.
    if home := os.environ.get("HOME", "").rstrip("/"):
        message = message.replace(f"{home}/", "~/")
    return f"{type(error).__name__}{''.join(own[-1:])}: {message}".encode(errors="replace")


def _end_with_parent(lifeline: int) -> None:
    """Nothing is ever written to it, so reading returns only once Benchlock has let go."""
    os.read(lifeline, 1)
    time.sleep(_GRACE_S)
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    main(*sys.argv[1:])
