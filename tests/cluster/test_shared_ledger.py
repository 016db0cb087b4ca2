"""Clones that share a ledger in PostgreSQL."""

import shutil

import pytest
from support.faults import Command, Gate, bill, wait_until
from support.postgres import PASSWORD
from support.workspace import Workspace, double, number_in

from benchlock import stages
from benchlock.ledger import postgres as backend

SIZE = 12


@pytest.fixture
def clones(workspace, postgres, tmp_path):
    workspace.doubling(SIZE, execution={"concurrency": 3, "ledger": postgres.url})
    other = shutil.copytree(workspace.root, tmp_path / "other")
    return workspace, Workspace(other, workspace.endpoint)


def assert_one_planned_run(clones, endpoint, calls=SIZE):
    assert endpoint.calls == calls
    assert len({clone.standing()["run_id"] for clone in clones}) == 1
    for clone in clones:
        assert (clone.standing()["passed"], clone.results()["unplanned"]) == (SIZE, [])
        assert clone.standing()["spend"]["calls"] == calls
        clone.run("verify")


def test_a_fresh_clone_gets_the_cap_the_plan_and_the_run(clones, endpoint):
    first, second = clones
    first.run("grant", "--calls", 5)
    said = first.run("run", status=3).text

    second.edit("suites/sums/suite.yaml", "Double", "Twice")
    assert "drifted" in second.run("run", "--yes", status=2).err
    second.edit("suites/sums/suite.yaml", "Twice", "Double")
    assert "5 of 5 calls used" in second.run("run", "--yes", status=3).err

    second.run("grant", "--calls", SIZE)
    said += second.run("run").text + first.run("run").text
    assert_one_planned_run(clones, endpoint)
    files = [path.read_bytes() for path in first.root.rglob("*") if path.is_file()]
    assert not any(PASSWORD.encode() in each for each in (*files, said.encode()))


def test_the_call_stage_of_a_drifted_clone_spends_nothing(clones, endpoint, monkeypatch, capsys):
    first, second = clones
    first.run("grant", "--calls", 100)
    first.run("run")
    second.edit("suites/sums/suite.yaml", "Double", "Twice")
    monkeypatch.chdir(second.root)
    monkeypatch.setattr("benchlock.pipeline.dvc.in_dvc_experiment", lambda: True)
    stages.generate()
    stages.freeze()
    with pytest.raises(SystemExit):
        stages.call()
    assert "drifted" in capsys.readouterr().err
    assert endpoint.calls == SIZE


def test_reading_needs_no_server(clones, postgres):
    first, _ = clones
    first.run("run", "--yes")
    postgres.crash()
    assert first.sql("SELECT count(*) AS calls FROM calls") == [{"calls": SIZE}]
    first.run("verify")


@pytest.mark.slow
def test_a_server_that_stays_away_costs_no_reply(clones, endpoint, postgres, monkeypatch):
    def crash_at_the_fifth(request):
        if number_in(request) == 5:
            postgres.crash()
        return double(request)

    first, _ = clones
    monkeypatch.setattr(backend, "PATIENCE_S", 0.3)
    endpoint.script = crash_at_the_fifth
    first.run("grant", "--calls", SIZE)
    assert "cannot be reached" in first.run("run", "execution.concurrency=1", status=3).err
    assert endpoint.calls == 5

    postgres.start()
    first.run("run", "execution.concurrency=1")
    assert first.standing()["passed"] == endpoint.calls == SIZE
    first.run("verify")


def test_a_clone_with_a_record_of_another_plan_is_refused_untouched(clones, postgres):
    first, second = clones
    first.run("run", "--yes")
    second.edit("suites/sums/cases.csv", "\n1,2\n", "\n50,100\n")
    second.run("run", "--yes", "execution.ledger=null")
    plan = (second.root / "data/sums/plan.json").read_text()
    files = postgres.query("SELECT count(*) FROM files")

    assert "bound to another plan" in second.run("run", "--yes", status=2).err
    assert (second.root / "data/sums/plan.json").read_text() == plan
    assert postgres.query("SELECT count(*) FROM files") == files


@pytest.mark.parametrize("restart", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_two_clones_that_start_together_make_one_planned_run(clones, endpoint, postgres, restart):
    endpoint.script = gate = Gate(4)
    commands = [Command(clone, "run", "--yes") for clone in clones]
    gate.wait_for(3)
    wait_until(lambda: any("Waiting for another process" in each.text for each in commands))
    if restart:
        postgres.crash()
    gate.open()
    postgres.start()
    for command in commands:
        command.finish()
    assert_one_planned_run(clones, endpoint)


@pytest.mark.slow
def test_a_waiting_clone_takes_over_from_one_that_is_killed(clones, endpoint):
    first, second = clones
    first.run("grant", "--calls", SIZE + 3)
    endpoint.script = gate = Gate(4)
    doomed = Command(first, "run")
    gate.wait_for(3)
    heir = Command(second, "run")
    wait_until(lambda: "Waiting for another process" in heir.text)
    doomed.kill()
    gate.open()
    heir.finish()

    first.run("run")
    assert sorted(bill(endpoint).values()) == [1] * (SIZE - 3) + [2] * 3
    assert_one_planned_run(clones, endpoint, SIZE + 3)
