"""Settings that make a command faster. None reaches a child process or a caller of the API."""

import atexit
import ctypes
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from importlib import import_module

# Arrow and NumPy read these once, as they load.
_LOADING_VARIABLES = {
    "ARROW_DEFAULT_MEMORY_POOL": "system",  # Arrow's own allocator keeps what it has freed.
    "OPENBLAS_THREAD_TIMEOUT": "4",  # Its idle threads would each spin for a tenth of a second.
}
# Arrow, DuckDB or pandera import these wherever they are installed, which takes over half a second.
# A suite's own code may use them, as it runs in another process.
_UNWANTED = ("pandas", "hypothesis")
_M_ARENA_MAX = -8
_STARTS_A_PROCESS = {"os.fork", "os.posix_spawn", "os.system", "subprocess.Popen"}
_in_command = ContextVar("in_command", default=False)


class _Hiding:
    """Makes the import of an unwanted package fail, as if it were not installed."""

    def __init__(self) -> None:
        self.names: set[str] = set()
        self.refused: set[str] = set()

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name in self.names:
            self.refused.add(name)
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)


_hiding = _Hiding()


def allow_pandas() -> None:
    """From here on, Arrow uses pandas if it is installed."""
    _hiding.names.discard("pandas")
    if "pandas" in _hiding.refused:
        with suppress(ImportError):
            import_module("pyarrow").array([]).to_pandas()  # This has Arrow look for it again.


@contextmanager
def loading() -> Iterator[None]:
    """For heavy imports. What they make lasts, so the collector need not look through it."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        # The two steps move every object to the oldest generation, without visiting any.
        gc.freeze()
        gc.unfreeze()
        if was_enabled:
            gc.enable()


@contextmanager
def tuned() -> Iterator[None]:
    """Enter it before the heavy imports."""
    usual, outside = gc.get_threshold(), _in_command.set(True)
    # Most objects here are rows, which hold no cycle. Looking for one every 700 is wasted work.
    gc.set_threshold(100_000)
    # Nor is it worth a quarter of a second to free every cycle as the process ends.
    atexit.unregister(gc.freeze)
    atexit.register(gc.freeze)
    # Each of glibc's arenas keeps the largest batch that one of its threads has ever freed.
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_ARENA_MAX, 1)
    _hiding.names.update(_UNWANTED)
    sys.meta_path.insert(0, _hiding)
    try:
        unset = {name: to for name, to in _LOADING_VARIABLES.items() if name not in os.environ}
        os.environ.update(unset)
        with loading():
            import_module("pyarrow").default_memory_pool()
        for name in unset:
            del os.environ[name]
        yield
    finally:
        sys.meta_path.remove(_hiding)
        gc.set_threshold(*usual)
        _in_command.reset(outside)


@contextmanager
def on_one_core() -> Iterator[None]:
    """For threads started inside: only one runs at a time, and turns across cores are slow."""
    if sys.platform != "linux" or not _in_command.get():
        yield
        return
    cores = _cores()
    os.sched_setaffinity(0, [cores[os.getpid() % len(cores)]])
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


@cache
def _cores() -> list[int]:
    """A child inherits its thread's cores, so a thread that starts one gets them all back."""
    cores = sorted(os.sched_getaffinity(0))

    def release(event: str, _: object) -> None:
        if event in _STARTS_A_PROCESS:
            os.sched_setaffinity(0, cores)

    sys.addaudithook(release)
    return cores
