"""Streams, judges, the gateway and batches under SIGKILL, on one machine and on several.

Each kill comes a random moment after a request reaches the server, when money is at stake.
"""

import json
import os
import random
import shutil
import signal
import threading
import time
from itertools import cycle

import pytest
from support.agents import calling, turn_of
from support.assassin import without_grace
from support.batches import Vendor
from support.faults import Command
from support.outside import chat_stream, write_agent
from support.workspace import Workspace, double

from benchlock.ledger.ledger import Ledger

pytestmark = pytest.mark.slow

KILLS = int(os.environ.get("BENCHLOCK_KILLS", 30)) // 10
AT_ONCE = 2
# Enough that work is left for every kill.
SIZE = 5 * KILLS


def streams(workspace, **execution):
    workspace.model("mine", stream=True)
    workspace.doubling(SIZE, execution=execution)
    workspace.endpoint.script = lambda request: chat_stream(None, text=double(request))
    return SIZE, 2 * AT_ONCE


def judges(workspace, **execution):
    workspace.doubling(SIZE, execution=execution)
    judge = "{name: judge, model: grader, rubric: 'Is it {{ target }}?'}"
    workspace.edit("suites/sums/suite.yaml", "exact", judge)
    workspace.model("grader")
    verdict = json.dumps({"reason": "It is.", "pass": True})
    workspace.endpoint.script = lambda request: (
        verdict if request["model"] == "grader" else f"It is {double(request)}."
    )
    # The oracle's answers are judged too.
    return 3 * SIZE, 2 * AT_ONCE


def gateway(workspace, **execution):
    write_agent(workspace)
    tasks = [{"id": f"t{n}", "intent": "List.", "assert": [{"ran": "ls"}]} for n in range(SIZE)]
    workspace.write("suites/sums/cli-bench.yaml", {"cli": "ls", "tasks": tasks})
    workspace.experiment("sums", "sums", conditions={"own": {"agent": "mine"}}, execution=execution)
    listing = calling(json.dumps({"command": "ls"}), name="bash")
    workspace.endpoint.script = lambda request: "Done." if turn_of(request) else listing
    # A trial that is interrupted starts afresh, with both its calls.
    return 2 * SIZE, 4 * AT_ONCE


def batches(workspace, **execution):
    Vendor(workspace.endpoint)
    workspace.doubling(SIZE, execution={"batch": True, "batch_size": 2, **execution})
    return SIZE, 0


DIRECT = [streams, judges, pytest.param(gateway, marks=pytest.mark.needs("bwrap"))]
"""Each sets up an experiment. It returns the calls needed, and the most that a kill may waste."""


class Killer:
    """Sees each request before the endpoint's own routes do."""

    def __init__(self, endpoint):
        self._chance, self._routes = random.Random(0), endpoint.other_routes
        self._left, self._victim, self._turn = 0, None, threading.Lock()
        endpoint.other_routes = self._count

    def kill_run(self, clone):
        self._left = self._chance.randint(1, 4)
        self._victim = Command(clone, "run", prepare=without_grace)
        self._victim.finish(-signal.SIGKILL)

    def _count(self, *request):
        with self._turn:
            self._left -= 1
            is_due = self._left == 0
        reply = self._routes(*request)
        if is_due:
            time.sleep(self._chance.random() / 100)
            self._victim.signal(signal.SIGKILL)
        return reply


def assert_survives(clones, location, needed, waste):
    first, endpoint = clones[0], clones[0].endpoint
    killer, cap = Killer(endpoint), needed + KILLS * waste
    first.run("grant", "--calls", cap)
    for _, clone in zip(range(KILLS), cycle(clones), strict=False):
        killer.kill_run(clone)
    for clone in clones:
        Command(clone, "run", prepare=without_grace).finish()
        clone.run("verify")
        assert (clone.standing()["passed"], clone.results()["unplanned"]) == (SIZE, [])
    with Ledger(location) as ledger:
        assert needed <= endpoint.calls <= ledger.allowance("sums").calls <= cap
    assert len({clone.standing()["run_id"] for clone in clones}) == 1


@pytest.mark.parametrize("kind", [*DIRECT, batches])
def test_on_one_machine(workspace, kind):
    calls = kind(workspace, concurrency=AT_ONCE)
    assert_survives([workspace], workspace.root / ".benchlock/ledger.sqlite", *calls)


@pytest.mark.parametrize("kind", [*DIRECT, batches])
def test_in_two_clones_that_take_turns(workspace, postgres, tmp_path, kind):
    calls = kind(workspace, concurrency=AT_ONCE, ledger=postgres.url)
    other = Workspace(shutil.copytree(workspace.root, tmp_path / "other"), workspace.endpoint)
    assert_survives([workspace, other], postgres.url, *calls)


@pytest.mark.parametrize("kind", DIRECT)
def test_on_a_cluster(workspace, postgres, cluster, kind):
    calls = kind(workspace, concurrency=AT_ONCE, ledger=postgres.url, dask=cluster.address)
    cluster.add_workers(2)
    assert_survives([workspace], postgres.url, *calls)
