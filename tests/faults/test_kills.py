"""SIGKILL at random moments, counted at the endpoint.

BENCHLOCK_KILLS=200 chooses the long form, and BENCHLOCK_SEED another sequence of aims and delays.
"""

import json
import os
import random
import signal
import time
from collections import Counter
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq
from support.assassin import STAGES, arm, read_trail
from support.endpoint import Endpoint
from support.faults import Command, bill, peek, recorded_replies, stamped
from support.workspace import Workspace, double, number_in

from benchlock.ledger.ledger import Ledger

KILLS = int(os.environ.get("BENCHLOCK_KILLS", 4))
SEED = int(os.environ.get("BENCHLOCK_SEED", 0))
SIZE, CONCURRENCY = 60, 4
# "send" is the part of the call stage where money is at stake, so most kills are aimed there.
SHORT_ROUND = ("send", "send", "seal", "score")
LONG_ROUND = (
    *("generate", "freeze", "call", "send", "send", "send", "send"),
    *("seal", "reconcile", "parse", "score", "report"),
)
LATE_STAGES = {"seal", "parse", "score", "report"}
IS_LONG = KILLS >= 100


def two_thirds_right(request):
    time.sleep(0.01)  # so that calls are in flight for much of the stage
    return stamped(double(request) if number_in(request) % 3 else "no idea")


class Experiment:
    def __init__(self, root):
        self.endpoint = Endpoint()
        self.workspace = Workspace(root, self.endpoint)
        self.workspace.doubling(SIZE, execution={"concurrency": CONCURRENCY})
        self.endpoint.script = two_thirds_right
        self.log = root / "trail"
        self.kills = 0
        # By scenario: the reply that was settled, and how often it had been asked for by then.
        self.settled = {}

    def grant(self, cap):
        """In the ledger itself, as `benchlock grant` would also tidy up after the last kill."""
        self.cap = cap
        with Ledger(self.workspace.root / ".benchlock/ledger.sqlite") as ledger:
            ledger.grant("sums", cap, None)

    def run(self, aim=None, delay_s=0):
        """Where it was killed, if it was, and how long its finished stages took."""
        command = Command(self.workspace, "run", prepare=partial(arm, self.log, aim, delay_s))
        outcome = command.finish(None)
        assert outcome.status in (-signal.SIGKILL, 0, 3), outcome.text
        was_killed = outcome.status == -signal.SIGKILL
        self.kills += was_killed
        self.audit()
        stage, durations = read_trail(self.log)
        return stage if was_killed else None, durations

    def audit(self):
        asked = bill(self.endpoint)
        [(charged,)] = peek(self.workspace, "SELECT calls FROM allowances")
        assert asked.total() <= charged <= self.cap
        for number, response in self._answers():
            now = json.loads(response)["id"], asked["mine", number]
            assert self.settled.setdefault(number, now) == now, "a settled reply was bought again"

    def _answers(self):
        journal = "SELECT answered, response FROM journal WHERE answered IS NOT NULL"
        for trial, response in peek(self.workspace, journal):
            yield int(json.loads(trial)[0]), response
        segments = "SELECT content FROM files WHERE name LIKE 'runs/%.parquet'"
        for (content,) in peek(self.workspace, segments):
            for row in pq.ParquetFile(pa.BufferReader(content)).read().to_pylist():
                if row["status"] == "answered":
                    yield int(row["scenario_id"]), row["response"]

    def finish(self):
        """The verdicts, and the run's score with its interval."""
        workspace = self.workspace
        kept = [(number, reply) for number, (reply, _) in self.settled.items()]
        workspace.run("run")
        self.audit()
        self.endpoint.close()
        replies = recorded_replies(workspace)
        assert set(kept) <= set(replies), "a settled reply was lost"
        assert sorted(number for number, _ in replies) == list(range(1, SIZE + 1))
        assert self.endpoint.calls <= workspace.results()["spend"]["total"]["calls"] <= self.cap
        assert not list(workspace.root.glob("data/**/.*.partial"))
        assert workspace.results()["unplanned"] == []
        workspace.run("verify")
        standing = workspace.standing()
        return (
            workspace.sql("SELECT model, scenario_id, passed FROM trials ORDER BY ALL"),
            [standing[key] for key in ("status", "passed", "score", "low", "high")],
        )


def test_kills_lose_nothing_and_buy_nothing_twice(tmp_path):
    chance, landings = random.Random(SEED), Counter()
    undisturbed = Experiment(tmp_path / "undisturbed")
    undisturbed.grant(SIZE)
    _, durations = undisturbed.run()
    expected = undisturbed.finish()
    assert expected[1][:2] == ["scored", SIZE * 2 // 3]

    aims = LONG_ROUND if IS_LONG else SHORT_ROUND

    def span(aim):
        """Of the delays after a stage begins, those that should land in it."""
        if aim == "call":
            return durations["call"] - durations["send"]
        return durations[aim] / aims.count(aim)

    rounds = calls = 0
    while landings.total() < KILLS:
        rounds += 1
        assert rounds <= KILLS, f"too few kills land: {landings}"
        experiment = Experiment(tmp_path / str(rounds))
        # The cap starts below the work, so that kills also meet it.
        experiment.grant(chance.randrange(SIZE // 2, SIZE))
        for aim in aims:
            if aim == "seal":
                # A kill can waste only what is in flight, and one reply for each that is unwritten.
                experiment.grant(SIZE + 2 * CONCURRENCY * len(aims))
            if landings.total() < KILLS:
                stage, taken = experiment.run(aim, chance.random() * span(aim))
                landings.update([stage] if stage else [])
                # The machine's load changes. The earlier stages have less to do when resumed.
                durations |= {name: taken[name] for name in taken.keys() & LATE_STAGES}
        assert experiment.finish() == expected
        calls += experiment.endpoint.calls

    print(f"\n{landings.total()} kills in {rounds} runs of {SIZE} trials, seed {SEED}")
    print(f"{calls} calls reached the endpoint for {rounds * SIZE} trials")
    for stage, count in landings.most_common():
        print(f"{count:5} {stage}")
    assert not IS_LONG or set(STAGES) <= set(landings)
