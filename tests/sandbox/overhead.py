"""Times opening a bubblewrap sandbox, three commands and closing it. Run it by hand."""

import os
import statistics
import time

from benchlock.sandbox import Layout, SandboxSettings, open_sandbox


def trial_ms():
    began = time.perf_counter()
    with open_sandbox("bubblewrap", SandboxSettings(), Layout()) as sandbox:
        for _ in range(3):
            sandbox.run("true")
    return (time.perf_counter() - began) * 1000


if __name__ == "__main__":
    before = sum(os.times()[:4])
    times = [trial_ms() for _ in range(50)]
    processor_ms = (sum(os.times()[:4]) - before) * 1000 / len(times)
    print(f"elapsed: median {statistics.median(times):.0f} ms, fastest {min(times):.0f} ms")
    print(f"processor, children included: mean {processor_ms:.0f} ms")
