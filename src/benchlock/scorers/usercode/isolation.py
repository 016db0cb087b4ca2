"""Running code that may exit, crash or hang, in a child process that can be stopped.

A thread would not do: nothing interrupts a regular expression there, or survives `os._exit`.
The child is a new Python, confined, and is kept for later work.
"""

import atexit
import io
import json
import mmap
import os
import pickle
import select
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, count, islice
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any, Generic, NoReturn, TypeVar

from benchlock.core.errors import BenchlockError
from benchlock.core.variables import variables
from benchlock.sandbox.clock import usage_of
from benchlock.scorers.usercode.confinement import TRUST_VARIABLE, Confinement, import_path

State = TypeVar("State")
Item = TypeVar("Item")
Result = TypeVar("Result")

LIMIT_VARIABLE = "BENCHLOCK_SCORER_TIMEOUT_S"
_LIMIT_S = 20.0
# Importing may load a large library or a model.
_IMPORT_LIMIT_S = 600.0
_EXIT_LIMIT_S = 10.0
_TICK_S = 0.25
_CHUNK = 1000
_STARTING, _IMPORTING = -2, -1
_PLACE_BYTES = 8
_START = (
    "import json, sys; sys.path[:] = json.loads(sys.argv.pop()); "
    f"from {__name__} import serve; serve(int(sys.argv.pop()), int(sys.argv.pop()))"
)
# bubblewrap reports a signal as a shell does.
_SIGNALLED = 128

_numbers = count()
_idle: list["_Child"] = []
# In a child, its pipe. The suite's code may have threads, which take turns on it.
_parent: list[Connection] = []
_asking = threading.Lock()


@dataclass(frozen=True)
class Stopped:
    """Stands for the result of work that never returned."""

    how: str


@dataclass(frozen=True)
class _Request:
    arguments: tuple[Any, ...]


def ask_parent(*arguments: Any) -> Any:
    """In the work of `Isolated.converse`: what its `serve` gives for these."""
    with _asking:
        _parent[0].send(_Request(arguments))
        return _parent[0].recv()


class Isolated(Generic[State]):
    """A state that is built in the child, and work on it. All that crosses over is pickled."""

    def __init__(
        self, build: Callable[[], State], folders: Sequence[Path] = (), gives: Sequence[type] = ()
    ) -> None:
        """It may read `folders`. Its results hold only plain values and the classes in `gives`."""
        # The number keeps one user's state, such as a module's variables, from the next.
        self._recipe = pickle.dumps((next(_numbers), build))
        self._folders, self._gives = folders, (*gives, BenchlockError)

    def map(
        self, work: Callable[[State, Item], Result], items: Iterable[Item], timed: bool = True
    ) -> Iterator[Result | Stopped]:
        """Nothing is tried after an item that is stopped, so a hang is waited for only once."""
        remaining = iter(items)
        while chunk := list(islice(remaining, _CHUNK)):
            results = self._results(work, chunk, _limit_s() if timed else float("inf"))
            yield from results
            if isinstance(stopped := results[-1], Stopped):
                skipped = Stopped(f"{stopped.how} on an earlier reply")
                yield from (skipped for _ in chain(chunk[len(results) :], remaining))

    def converse(
        self, work: Callable[[State, Item], Result], item: Item, serve: Callable[..., Any]
    ) -> Result | Stopped:
        """Work that may `ask_parent`. The time limit holds from one request to the next.

        If `serve` raises, the child is ended. It sees no more folders than it was given.
        """
        result: Result | Stopped = self._results(work, [item], _limit_s(), serve)[0]
        return result

    def _results(
        self,
        work: Callable[..., Any],
        chunk: list[Any],
        limit_s: float,
        serve: Callable[..., Any] | None = None,
    ) -> list[Any]:
        """Up to the first item that is stopped."""
        child = _take_child(Confinement.showing(self._folders), exactly=serve is not None)
        gives = (*self._gives, _Request) if serve else self._gives

        def ask(request: object) -> Any:
            sent = child.ask(request, limit_s)
            return sent if isinstance(sent, Stopped) else _Reader(sent, gives).results()

        try:
            answer: list[Any] | BenchlockError | Stopped | _Request
            answer = ask((self._recipe, work, chunk))
            while isinstance(answer, _Request):
                assert serve
                answer = ask(serve(*answer.arguments))
        except BaseException:
            child.end()
            raise
        if isinstance(answer, Stopped):
            if (reached := child.place) == _STARTING:
                raise BenchlockError(
                    f"the Python that runs a suite's code {answer.how} as it started. For a suite "
                    f"that you trust, {TRUST_VARIABLE}=1 runs it outside bubblewrap"
                )
            if reached not in range(len(chunk)):
                raise BenchlockError(f"the suite's code {answer.how} while it was imported")
            # The results before it were lost with the child.
            before = self._results(work, chunk[:reached], limit_s) if reached else []
            return before if before and isinstance(before[-1], Stopped) else [*before, answer]
        _idle.append(child)
        if isinstance(answer, BenchlockError):
            raise answer
        return list(answer)


class _Reader(pickle.Unpickler):
    """The child can send any bytes, and a pickle that names any function would call it here."""

    def __init__(self, sent: bytes, classes: Sequence[type]) -> None:
        super().__init__(io.BytesIO(sent))
        self._classes = {(each.__module__, each.__qualname__): each for each in classes}

    def find_class(self, module: str, name: str) -> type:
        if (module, name) not in self._classes:
            raise pickle.UnpicklingError(f"{module}.{name} is no plain value")
        return self._classes[module, name]

    def results(self) -> list[Any] | BenchlockError:
        try:
            results: list[Any] | BenchlockError = self.load()
        except Exception as error:
            raise BenchlockError(f"what the suite's code gave cannot be used: {error}") from None
        return results


def _limit_s() -> float:
    with suppress(ValueError):
        if (limit := float(variables().get(LIMIT_VARIABLE) or _LIMIT_S)) > 0:
            return limit
    raise BenchlockError(f"{LIMIT_VARIABLE} must be a number of seconds above 0")


def _take_child(wanted: Confinement, exactly: bool) -> "_Child":
    """Each thread at work has its own."""
    with suppress(IndexError):
        while True:
            child = _idle.pop()
            fits = child.confinement == wanted if exactly else child.confinement.serves(wanted)
            # An idle child's pipe is readable only if it has died.
            if fits and not child.pipe.poll():
                return child
            child.end()
    return _Child(wanted)


# A process that the calling program forks must not talk to this one's children.
os.register_at_fork(after_in_child=_idle.clear)


@atexit.register
def _end_idle() -> None:
    while _idle:
        _idle.pop().end()


class _Child:
    def __init__(self, confinement: Confinement) -> None:
        self.confinement = confinement
        self.place = _STARTING
        """The position of the item that it was last seen working on."""
        self._progress = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._progress.write(_STARTING.to_bytes(_PLACE_BYTES, sys.byteorder, signed=True))
        self.pipe, theirs = Pipe()
        with theirs:
            given = theirs.fileno(), self._progress.fileno()
            python = [sys.executable, "-P", "-c", _START, *map(str, given)]
            self._process = subprocess.Popen(
                [*confinement.launcher(), *python, json.dumps(import_path())],
                cwd=confinement.folder,
                env=confinement.env,
                stdin=subprocess.DEVNULL,
                stdout=2,
                pass_fds=given,
                start_new_session=True,
            )

    def ask(self, request: object, limit_s: float) -> bytes | Stopped:
        with suppress(EOFError, ConnectionError):
            self.pipe.send(request)
            if self._hangs(limit_s):
                self.end()
                return Stopped(f"ran past its time limit ({LIMIT_VARIABLE})")
            if self.pipe.poll():
                return self.pipe.recv_bytes()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_EXIT_LIMIT_S)
        status = self.end()
        if self.confinement.mounts is not None and status - _SIGNALLED in signal.valid_signals():
            status = _SIGNALLED - status
        if status < 0:
            return Stopped(f"crashed ({signal.strsignal(-status)})")
        return Stopped(f"ended its process with status {status}")

    def _look(self) -> int:
        noted = os.pread(self._progress.fileno(), _PLACE_BYTES, 0)
        self.place = int.from_bytes(noted, sys.byteorder, signed=True)
        return self.place

    def _hangs(self, limit_s: float) -> bool:
        """Wait for an answer or a death. Time spent queueing for a processor does not count."""
        place, spent, used = None, 0.0, 0.0
        while not self.pipe.poll(_TICK_S):
            if (usage := usage_of(self._process.pid)) is None:
                return False
            is_asleep, cpu_s = usage
            step = _TICK_S if is_asleep else min(max(cpu_s - used, 0), _TICK_S)
            spent = spent + step if self._look() == place else 0
            place, used = self.place, cpu_s
            if spent >= (max(limit_s, _IMPORT_LIMIT_S) if place < 0 else limit_s):
                return True
        return False

    def end(self) -> int:
        """With whatever it started. Returns its exit status."""
        self.pipe.close()
        if not self._progress.closed:
            # Only until it is reaped is its id surely still its own.
            if self._process.returncode is None:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(self._process.pid, signal.SIGKILL)
            self._look()
            self._progress.close()
        return self._process.wait()


def serve(progress: int, descriptor: int) -> NoReturn:
    """The child's whole life."""
    for each in (progress, descriptor):
        os.set_inheritable(each, False)
    pipe, place = Connection(descriptor), memoryview(mmap.mmap(progress, _PLACE_BYTES)).cast("q")
    sys.stdout = sys.stderr
    _parent.append(pipe)
    try:
        # If the parent is killed, nobody else would stop an endless loop.
        signal.signal(signal.SIGVTALRM, lambda *_: _has_left(pipe) and os._exit(1))
        signal.setitimer(signal.ITIMER_VIRTUAL, 1, 1)
        while True:
            place[0] = _IMPORTING
            request = pipe.recv_bytes()
            try:
                recipe, work, chunk = pickle.loads(request)
                state, results = _built(recipe), []
                for place[0], item in enumerate(chunk):
                    results.append(work(state, item))
                answer = pickle.dumps(results)
            except BenchlockError as error:
                answer = pickle.dumps(BenchlockError(str(error)))
            except Exception as error:
                answer = pickle.dumps(BenchlockError(f"the suite's code failed: {error!r}"))
            sys.stderr.flush()
            pipe.send_bytes(answer)
    finally:
        os._exit(1)


def _has_left(pipe: Connection) -> bool:
    watch = select.poll()
    watch.register(pipe, select.POLLHUP)
    return bool(watch.poll(0))


@lru_cache(maxsize=64)
def _built(recipe: bytes) -> Any:
    return pickle.loads(recipe)[1]()
