"""Settings that make a process faster or smaller. They change no result."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager


def tune_process() -> None:
    """Call it before the heavy imports."""
    # Most objects here are rows, which hold no cycle. Looking for one every 700 is wasted work.
    gc.set_threshold(100_000)
    # No matrix is ever multiplied, and idle BLAS threads spin while NumPy loads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Arrow's own allocator keeps what it has freed, where Python cannot reuse it.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")


@contextmanager
def on_one_core() -> Iterator[None]:
    """For threads started inside: only one runs at a time, and turns across cores are slow."""
    if sys.platform != "linux":
        yield
        return
    allowed = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, [allowed[os.getpid() % len(allowed)]])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)
