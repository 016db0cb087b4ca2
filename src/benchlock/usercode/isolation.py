"""Running code that may exit, crash or hang, in a child process that can be stopped.

A thread would not do: nothing interrupts a regular expression there, or survives `os._exit`.
The child is forked, which takes milliseconds, and is kept for later work.
"""

import atexit
import gc
import mmap
import os
import pickle
import signal
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, count, islice
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any, Generic, NoReturn, TypeVar

from benchlock.errors import BenchlockError

State = TypeVar("State")
Item = TypeVar("Item")
Result = TypeVar("Result")

LIMIT_VARIABLE = "BENCHLOCK_SCORER_TIMEOUT_S"
_LIMIT_S = 20.0
# Importing may load a large library or a model.
_IMPORT_LIMIT_S = 600.0
_TICK_S = 0.25
_BATCH = 1000
_IMPORTING = -1

_numbers = count()
_idle: list["_Child"] = []


@dataclass(frozen=True)
class Stopped:
    """Stands for the result of work that never returned."""

    how: str


class Isolated(Generic[State]):
    """A state that is built in the child, and work on it. All that crosses over is pickled."""

    def __init__(self, build: Callable[[], State]) -> None:
        # The number keeps one user's state, such as a module's variables, from the next.
        self._recipe = pickle.dumps((next(_numbers), build))

    def map(
        self, work: Callable[[State, Item], Result], items: Iterable[Item], timed: bool = True
    ) -> Iterator[Result | Stopped]:
        """Nothing is tried after an item that is stopped, so a hang is waited for only once."""
        remaining = iter(items)
        while batch := list(islice(remaining, _BATCH)):
            results = self._results(work, batch, _limit_s() if timed else float("inf"))
            yield from results
            if isinstance(stopped := results[-1], Stopped):
                skipped = Stopped(f"{stopped.how} on an earlier reply")
                yield from (skipped for _ in chain(batch[len(results) :], remaining))

    def _results(self, work: Callable[..., Any], batch: list[Any], limit_s: float) -> list[Any]:
        """Up to the first item that is stopped."""
        child = _take_child()
        try:
            answer = child.ask((self._recipe, work, batch), limit_s)
        except BaseException:
            child.end()
            raise
        if isinstance(answer, Stopped):
            if (reached := child.place[0]) == _IMPORTING:
                raise BenchlockError(f"the suite's code {answer.how} while it was imported")
            # The results before it were lost with the child.
            before = self._results(work, batch[:reached], limit_s) if reached else []
            return before if before and isinstance(before[-1], Stopped) else [*before, answer]
        _idle.append(child)
        if isinstance(answer, BenchlockError):
            raise answer
        return answer


def _limit_s() -> float:
    with suppress(ValueError):
        if (limit := float(os.environ.get(LIMIT_VARIABLE) or _LIMIT_S)) > 0:
            return limit
    raise BenchlockError(f"{LIMIT_VARIABLE} must be a number of seconds above 0")


def _surroundings() -> object:
    return os.getpid(), Path.cwd(), dict(os.environ), list(sys.path)


def _take_child() -> "_Child":
    """One that sees what this process sees now. Each thread at work has its own."""
    with suppress(IndexError):
        while True:
            child = _idle.pop()
            # An idle child's pipe is readable only if it has died.
            if child.surroundings == _surroundings() and not child.pipe.poll():
                return child
            child.end()
    return _Child()


@atexit.register
def _end_idle() -> None:
    while _idle:
        _idle.pop().end()


class _Child:
    def __init__(self) -> None:
        self.surroundings = _surroundings()
        self.place = memoryview(mmap.mmap(-1, 8)).cast("q")
        """Shared with the child: the position of the item that it is working on."""
        self.pipe, theirs = Pipe()
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            # Python warns of other threads' locks. The child uses nothing that they guard.
            self._pid = os.fork()
        if not self._pid:
            _serve(theirs, self.place)
        theirs.close()

    def ask(self, request: object, limit_s: float) -> list[Any] | BenchlockError | Stopped:
        self.place[0] = _IMPORTING
        with suppress(EOFError, ConnectionError):
            self.pipe.send(request)
            if self._hangs(limit_s):
                self.end()
                return Stopped(f"ran past its time limit ({LIMIT_VARIABLE})")
            if self.pipe.poll():
                answer: list[Any] | BenchlockError = self.pipe.recv()
                return answer
        status = self.end()
        if status < 0:
            return Stopped(f"crashed ({signal.strsignal(-status)})")
        return Stopped(f"ended its process with status {status}")

    def _hangs(self, limit_s: float) -> bool:
        """Wait for an answer or a death. Time spent queueing for a processor does not count."""
        place, spent, used = None, 0.0, 0.0
        while not self.pipe.poll(_TICK_S):
            if (usage := _usage(self._pid)) is None:
                return False
            is_asleep, cpu_s = usage
            step = _TICK_S if is_asleep else min(max(cpu_s - used, 0), _TICK_S)
            spent = spent + step if self.place[0] == place else 0
            place, used = self.place[0], cpu_s
            if spent >= (max(limit_s, _IMPORT_LIMIT_S) if place == _IMPORTING else limit_s):
                return True
        return False

    def end(self) -> int:
        """With whatever it started. Returns its exit status."""
        self.pipe.close()
        with suppress(ChildProcessError):
            # Only while it is an unreaped child of this process is its id surely still its own.
            ended, status = os.waitpid(self._pid, os.WNOHANG)
            if not ended:
                for kill in (os.killpg, os.kill):
                    with suppress(ProcessLookupError, PermissionError):
                        kill(self._pid, signal.SIGKILL)
                _, status = os.waitpid(self._pid, 0)
            return os.waitstatus_to_exitcode(status)
        return 0


def _usage(pid: int) -> tuple[bool, float] | None:
    """Whether a process and its descendants all sleep, and their CPU time. None if it is dead."""
    import psutil

    if (process := psutil.Process(pid)).status() == psutil.STATUS_ZOMBIE:
        return None
    is_asleep, cpu_s = True, 0.0
    for each in (process, *process.children(recursive=True)):
        with suppress(psutil.Error):
            is_asleep &= each.status() != psutil.STATUS_RUNNING
            cpu_s += sum(each.cpu_times()[:4])
    return is_asleep, cpu_s


def _serve(pipe: Connection, place: memoryview) -> NoReturn:
    """The child's whole life. It must never return into the code that forked it."""
    try:
        inherited_streams = sys.stdin, sys.stdout, sys.stderr  # Freeing one would flush it again.
        _detach(pipe.fileno())
        while inherited_streams:
            request = pipe.recv_bytes()
            try:
                recipe, work, batch = pickle.loads(request)
                state, results = _built(recipe), []
                for place[0], item in enumerate(batch):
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


@lru_cache(maxsize=64)
def _built(recipe: bytes) -> Any:
    return pickle.loads(recipe)[1]()


def _detach(kept: int) -> None:
    """Let go of the parent's terminal, locks and connections, and print to standard error."""
    parent = os.getppid()
    os.setsid()
    gc.freeze()
    nothing = os.open(os.devnull, os.O_RDWR)
    for descriptor in {int(each.name) for each in Path("/dev/fd").iterdir()} - {2, kept, nothing}:
        os.dup2(nothing, descriptor)
    os.dup2(2, 1)
    sys.stdin = os.fdopen(0, closefd=False)
    sys.stdout = sys.stderr = os.fdopen(2, "w", 1, errors="backslashreplace", closefd=False)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)
    # If the parent is killed, nobody else would stop an endless loop.
    signal.signal(signal.SIGVTALRM, lambda *_: os.getppid() == parent or os._exit(1))
    signal.setitimer(signal.ITIMER_VIRTUAL, 1, 1)
