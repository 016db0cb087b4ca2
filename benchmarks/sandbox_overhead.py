"""Benchlock's own overhead for a whole trial of three commands in bubblewrap.

A scripted model on loopback asks for one command a turn, and then closes. The overhead is what
one more trial adds to `benchlock run`: the sandbox, four calls and their ledger entries, the
trace, scoring and the report. The time of the same commands run bare is taken off. The scripted
server's is left in.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.agents import running, turn_of
from support.endpoint import Endpoint
from support.workspace import Workspace

COMMANDS = ["echo one >file", "cat file", "ls"]
TASK = {"id": "three", "intent": "Run three commands.", "assert": [{"output_equals": "file"}]}
TRIALS, ROUNDS = 50, 5
TARGET_MS = 100


def timed_ms(work, *arguments):
    """Elapsed time, and processor time with that of child processes."""
    began, used = time.perf_counter(), sum(os.times()[:4])
    work(*arguments)
    return (time.perf_counter() - began) * 1000, (sum(os.times()[:4]) - used) * 1000


def in_benchlock(endpoint, trials):
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace(Path(folder), endpoint)
        workspace.write("suites/three/cli-bench.yaml", {"cli": "ls", "tasks": [TASK]})
        keys = {"execution": {"concurrency": 1}, "sandbox": {"engine": "bubblewrap"}}
        workspace.experiment("three", "three", repeats=trials, **keys)
        times = timed_ms(workspace.run, "run", "--yes")
        assert workspace.standing(experiment="three")["passed"] == trials
        return times


def bare(trials):
    with tempfile.TemporaryDirectory() as folder:
        for command in COMMANDS * trials:
            subprocess.run(["bash", "-c", command], cwd=folder, capture_output=True, check=True)


def one_round(endpoint):
    few, many = in_benchlock(endpoint, 2), in_benchlock(endpoint, 2 + TRIALS)
    commands = timed_ms(bare, TRIALS)
    clocks = zip(few, many, commands, strict=True)
    return [((long - short) / TRIALS, alone / TRIALS) for short, long, alone in clocks]


def main():
    endpoint, replies = Endpoint(), [*map(running, COMMANDS), "Done."]
    endpoint.script = lambda request: replies[turn_of(request)]
    in_benchlock(endpoint, 2)  # pays for the imports
    rounds = [one_round(endpoint) for _ in range(ROUNDS)]
    print(f"Median of {ROUNDS} rounds of {TRIALS} trials; load average {os.getloadavg()[0]:.1f}")
    for clock, times in zip(("elapsed", "processor"), zip(*rounds, strict=True), strict=True):
        trial, commands = map(statistics.median, zip(*times, strict=True))
        print(
            f"{clock}: a trial takes {trial:.0f} ms, {trial / commands:.1f} times its commands run "
            f"bare; overhead {trial - commands:.0f} ms, against a target of {TARGET_MS} ms"
        )


if __name__ == "__main__":
    main()
