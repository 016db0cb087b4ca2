"""Settings for a whole process, made before the heavy imports. They change no result."""

import gc
import os


def tune_process() -> None:
    # Most objects here are rows, which hold no cycle. Looking for one every 700 is wasted work.
    gc.set_threshold(100_000)
    # No matrix is ever multiplied, and idle BLAS threads spin while NumPy loads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Arrow's own allocator keeps what it has freed, where Python cannot reuse it.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
