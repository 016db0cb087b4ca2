"""Trials on a real Dask cluster, while its parts are killed."""

import os
import signal
from types import SimpleNamespace

import pytest
from support.agents import MEMO, Bench, running
from support.assassin import be_patient_with_dask, die_before_reporting
from support.endpoint import completion
from support.faults import Command, Gate, bill, wait_until
from support.postgres import free_port
from support.workspace import double, number_in

from benchlock.core.variables import Variables
from benchlock.runner import cluster as executor
from benchlock.runner import worker

SIZE = 16
VERDICTS = "SELECT scenario_id, text, passed FROM trials WHERE model = 'mine' AND kind = '{}'"


def on(cluster, postgres):
    return {"concurrency": 4, "dask": cluster.address, "ledger": postgres.url}


@pytest.mark.slow
def test_workers_use_their_own_keys_and_give_the_same_results(
    workspace, endpoint, postgres, cluster
):
    workspace.model("mine", api_key_env="MY_KEY")
    workspace.doubling(SIZE, execution=on(cluster, postgres))
    endpoint.script = lambda request: double(request) if number_in(request) % 4 else "no idea"
    cluster.add_workers(2, MY_KEY="key-of-the-workers")
    # Far below the worst case of four calls at once, so workers are refused along the way.
    workspace.run("grant", "--usd", 0.005)
    workspace.run("run")
    assert endpoint.calls == SIZE
    assert {each["Authorization"] for each in endpoint.headers} == {"Bearer key-of-the-workers"}

    workspace.model("mine")
    workspace.run("grant", "--calls", 2 * SIZE)
    workspace.run("run", "--again", "on threads", "execution.dask=null")
    planned, again = (
        workspace.sql(VERDICTS.format(kind) + " ORDER BY ALL") for kind in ("planned", "unplanned")
    )
    assert planned == again
    assert workspace.standing()["passed"] == 12

    workspace.model("mine", api_key_env="ANOTHER_KEY")
    said = workspace.run("run", "--again", "no key", status=2).err
    assert "on the Dask worker" in said
    assert "ANOTHER_KEY" in said


@pytest.mark.slow
def test_a_worker_is_killed_and_the_database_restarted(workspace, endpoint, postgres, cluster):
    workspace.doubling(SIZE, execution=on(cluster, postgres))
    workspace.run("grant", "--calls", SIZE + 2)
    cluster.add_workers(2)
    endpoint.script = gate = Gate(5)
    command = Command(workspace, "run")
    gate.wait_for(4)
    in_flight = {number_in(request) for request in gate.waiting}
    cluster.workers[0].kill()
    postgres.crash()
    gate.open()
    postgres.start()
    command.finish()

    twice = {number for (_, number), count in bill(endpoint).items() if count > 1}
    assert len(twice) == 2
    assert twice < in_flight
    assert workspace.standing()["spend"]["calls"] == endpoint.calls == SIZE + 2
    assert workspace.standing()["passed"] == SIZE
    workspace.run("verify")


@pytest.mark.slow
def test_a_trial_handed_out_again_is_not_bought_again(workspace, endpoint, cluster):
    """On one machine, the workers can use the SQLite ledger."""
    workspace.doubling(3, execution={"concurrency": 1, "dask": cluster.address})
    cluster.add_workers(1, prepare=die_before_reporting)
    command = Command(workspace, "run", "--yes", prepare=be_patient_with_dask)
    cluster.workers[0].finish(-signal.SIGKILL)
    assert endpoint.calls == 1
    cluster.add_workers(1)
    command.finish()
    assert workspace.standing()["passed"] == endpoint.calls == 3


@pytest.mark.slow
def test_replies_in_flight_outlive_the_command(workspace, endpoint, postgres, cluster):
    workspace.doubling(SIZE, execution=on(cluster, postgres))
    workspace.run("grant", "--calls", SIZE)
    cluster.add_workers(1, threads=4)

    endpoint.script = gate = Gate(2)
    killed = Command(workspace, "run")
    gate.wait_for(4)
    killed.kill()
    heir = Command(workspace, "run")
    wait_until(lambda: "Waiting for another process" in heir.text)

    endpoint.script = next_gate = Gate(0)
    gate.open()
    next_gate.wait_for(4)
    heir.signal(signal.SIGINT)
    wait_until(lambda: "Press Ctrl-C again" in heir.text)
    next_gate.open()
    heir.finish(3)
    assert workspace.standing()["answered"] == endpoint.calls == 10

    endpoint.script = gate = Gate(0)
    orphan = Command(workspace, "run")
    gate.wait_for(4)
    cluster.scheduler.kill()
    gate.open()
    assert "Dask scheduler" in orphan.finish(3).text

    workspace.run("grant", "--calls", SIZE + 4)
    workspace.run("run", "execution.dask=null")
    assert workspace.standing()["passed"] == SIZE
    assert workspace.standing()["spend"]["calls"] == endpoint.calls


@pytest.mark.slow
@pytest.mark.needs("bwrap")
def test_an_agent_works_with_the_tool_that_its_worker_has(
    workspace, endpoint, postgres, cluster, tmp_path, monkeypatch
):
    paths = {}
    for machine in ("here", "there"):
        program = tmp_path / machine / "bin/memo"
        program.parent.mkdir(parents=True)
        program.write_text(MEMO)
        program.chmod(0o755)
        paths[machine] = f"{program.parent}:{os.environ['PATH']}"
    cluster.add_workers(1, PATH=paths["there"])
    monkeypatch.setenv("PATH", paths["here"])
    bench = Bench(workspace)
    bench.replies(running("memo add milk; memo --version"), "Done.")
    bench.run(f"execution.dask='{cluster.address}'", f"execution.ledger='{postgres.url}'")

    trial = bench.trial()
    assert (trial["passed"], endpoint.calls) == (True, 2)
    assert "there/bin/memo" in trial["trace"]["turns"][0]["commands"][0]["stdout"]


@pytest.mark.slow
def test_a_cluster_that_loses_every_worker_is_given_up(workspace, endpoint, cluster, monkeypatch):
    def kill_the_worker(request):
        monkeypatch.setattr(executor, "PATIENCE_S", 0.3)
        cluster.workers[0].kill()

    workspace.doubling(3, execution={"concurrency": 1, "dask": cluster.address})
    cluster.add_workers(1)
    endpoint.script = kill_the_worker
    assert "has no worker" in workspace.run("run", "--yes", status=3).err
    assert workspace.standing()["spend"]["calls"] == endpoint.calls == 1


def test_a_missing_scheduler_gets_one_line(workspace, monkeypatch):
    monkeypatch.setattr(executor, "PATIENCE_S", 0.2)
    workspace.doubling()
    for address in (f"tcp://127.0.0.1:{free_port()}", "nonsense://"):
        said = workspace.run("run", "--yes", f"execution.dask='{address}'", status=2).err
        assert "no Dask scheduler answers" in said


def test_a_worker_says_so_if_it_cannot_see_a_sqlite_ledger(tmp_path):
    reachable = SimpleNamespace(preflight=lambda: None)
    fault = worker.unfitness(reachable, tmp_path / "ledger.sqlite", "sums", Variables())
    assert "set execution.ledger to a PostgreSQL URL" in fault
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_a_worker_reuses_the_turns_that_are_as_they_were(workspace, endpoint, cluster):
    workspace.model("mine", revision="step-1")
    workspace.doubling(2, execution={"dask": cluster.address})
    cluster.add_workers(1)
    for last in ("Sure?", "Really?"):
        suite = {"cases": "cases.jsonl", "prompt": "Double 1", "follow_ups": "more"}
        workspace.write("suites/sums/suite.yaml", suite | {"target": "answer", "scorer": "exact"})
        workspace.write("suites/sums/cases.jsonl", f'{{"answer": "2", "more": ["{last}"]}}')
        workspace.run("run", "--draft", "--yes")
    assert endpoint.calls == 2 + 1
    workspace.run("verify")


ASKS_CUSTOMER = """\
from benchlock import Message

def solve(scenario, context):
    talk = [Message.user(scenario.prompt)]
    context.ask(talk, model="customer")
    return [context.ask(talk)]
"""


@pytest.mark.slow
def test_every_worker_learns_of_a_used_models_overrun(workspace, endpoint, cluster):
    def script(request):
        reply = completion(double(request))
        reply.body["usage"] |= {"cost": 0.2} if request["model"] == "customer" else {}
        return reply

    workspace.model("customer")
    workspace.doubling(8, execution={"concurrency": 1, "dask": cluster.address})
    solver = "{function: own.py:solve, uses: [customer], max_calls: 2, max_request_bytes: 1000}"
    workspace.edit("suites/sums/suite.yaml", "target:", f"solver: {solver}\ntarget:")
    workspace.write("suites/sums/own.py", ASKS_CUSTOMER)
    endpoint.script = script
    cluster.add_workers(2)
    workspace.run("grant", "--usd", 0.5)
    said = workspace.run("run", status=3).err
    assert [each["model"] for each in endpoint.requests].count("customer") == 2
    assert said.count("a call to customer cost more than was reserved") == 1
