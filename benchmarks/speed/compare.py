"""Times `benchlock run`, from cases to report, beside a bare loop and the peers on PATH."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from contenders import BENCHLOCK, PEERS, QUIET, bare, benchlock, write_cases

# A peer is left out of the 20,000 calls if 2,000 took it this many times as long as the best peer.
HOPELESS = 2
MILLION_SCENARIOS, MILLION_RUNS = 200_000, 5


class Cost(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def measure(command, folder):
    """Wall time and peak memory of the whole process."""
    environment = os.environ | QUIET | {"HOME": str(folder), "HF_HOME": str(folder / "hf")}
    with (folder / "log").open("w") as log:
        began = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command[0]} failed:\n{(folder / 'log').read_text()[-2000:]}")
    return Cost(time.perf_counter() - began, usage.ru_maxrss / 1024)


@contextmanager
def serving(script, latency_ms=0):
    """`script` prints its URL. It may ignore --lifetime, as it is killed at the end."""
    command = [sys.executable, script, "--latency-ms", str(latency_ms), "--lifetime", "7200"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.kill()


def calls_at(url):
    with urllib.request.urlopen(url) as reply:
        return json.load(reply)["calls"]


def race(script, contenders, calls, latency_ms=0):
    costs = {}
    for prepare in contenders:
        with tempfile.TemporaryDirectory() as scratch, serving(script, latency_ms) as url:
            write_cases(Path(scratch), calls)
            costs[prepare] = measure(prepare(Path(scratch), url), Path(scratch))
            if calls_at(url) != calls:
                sys.exit(f"{prepare.__name__} made {calls_at(url)} calls, not {calls}")
        print(
            f"{calls:,} calls at {latency_ms} ms, {prepare.__name__}: {costs[prepare]}", flush=True
        )
    return costs


def at_scale(script):
    """One run of 200,000 calls, and then a rescoring of five such runs."""
    from benchlock.experiment.ledgers import reconciled
    from benchlock.project import Project
    from benchlock.store.parquet import rows_of
    from benchlock.store.records import Record
    from benchlock.store.runs import Purpose, new_batch
    from benchlock.store.store import Store

    with tempfile.TemporaryDirectory() as scratch, serving(script) as url:
        folder = Path(scratch)
        write_cases(folder, MILLION_SCENARIOS)
        command = benchlock(folder, url)
        calling = measure(command, folder)
        print(f"{calls_at(url):,} calls, benchlock: {calling}", flush=True)
        # Copies of that run's raw replies stand in for four more runs.
        store = Store(Project(folder, folder), "sums")
        [run] = store.runs()
        with reconciled(store) as archive:
            for _ in range(MILLION_RUNS - 1):
                copy = type(run)(**run.content() | {"purpose": Purpose.AGAIN, "batch": new_batch()})
                for segment in store.segments(run):
                    archive.add(copy, [Record(*row) for row in rows_of(segment, *Record._fields)])
        shutil.rmtree(store.derived)
        rescoring = measure(command, folder)
        trials = sum(each["answered"] for each in _recorded_runs(store))
        print(f"Rescoring and reporting {trials:,} recorded trials: {rescoring}", flush=True)
    return calling, rescoring


def _recorded_runs(store):
    results = json.loads((store.folder / "results.json").read_text())
    return [run for run in results["planned"] + results["unplanned"] if run["segments"]]


def target(name, value, most):
    print(f"{'met   ' if value <= most else 'MISSED'} {name}: {value:.3g}, at most {most:.3g}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--endpoint", default=Path(__file__).with_name("endpoint.py"))
    script = Path(parser.parse_args().endpoint).resolve()
    peers = [prepare for program, prepare in PEERS.items() if shutil.which(program)]

    # The first start of each tool reads it from disk, so it is not counted.
    race(script, [benchlock, *peers], 1)
    few = race(script, [bare, benchlock, *peers], 10)
    with tempfile.TemporaryDirectory() as scratch:
        helping = measure([BENCHLOCK, "--help"], Path(scratch))
    slow = race(script, [bare, benchlock, *peers], 2_000, latency_ms=200)
    best = min((slow[peer].seconds for peer in peers), default=0)
    rivals = [peer for peer in peers if slow[peer].seconds < HOPELESS * best]
    many = race(script, [bare, benchlock, *rivals], 20_000)
    calling, rescoring = at_scale(script)

    for calls, costs, others, most in (("10", few, peers, 1), ("20,000", many, rivals, 1 / 3)):
        if others:
            fastest = min(costs[peer].seconds for peer in others)
            target(f"{calls} calls over the fastest peer", costs[benchlock].seconds / fastest, most)
    target("20,000 calls, MB", many[benchlock].megabytes, 300)
    target(
        "2,000 calls at 200 ms over the bare loop",
        slow[benchlock].seconds / slow[bare].seconds,
        1.3,
    )
    target("--help, s", helping.seconds, 0.3)
    target("200,000 calls over 20,000", calling.seconds / many[benchlock].seconds, 11)
    target("200,000 calls, MB", calling.megabytes, 600)
    target("rescoring, s", rescoring.seconds, 60)
    target("rescoring, MB", rescoring.megabytes, 2000)


if __name__ == "__main__":
    main()
