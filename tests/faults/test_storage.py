"""A full disk, and a ledger that is deleted or damaged."""

import resource
import shutil
import subprocess
from contextlib import suppress
from functools import partial

import pytest
from support.endpoint import completion
from support.faults import Command, Gate, bill
from support.workspace import Workspace, double


def delete_the_file(state):
    (state / "ledger.sqlite").unlink()


def delete_the_folder(state):
    shutil.rmtree(state)


def overwrite(state):
    for path in state.glob("ledger.sqlite*"):
        with path.open("r+b") as file:
            file.write(b"\xa5" * path.stat().st_size)


def truncate(state):
    with (state / "ledger.sqlite").open("r+b") as file:
        file.truncate(6000)


def resume_with_a_new_ledger(workspace, endpoint, size):
    """Every trial must have been bought exactly once, over the old ledger and the new."""
    calls = endpoint.calls
    assert "no allowance is granted" in workspace.run("run", status=None).text.lower()
    assert endpoint.calls == calls
    workspace.run("grant", "--calls", size - calls)
    workspace.run("run")
    assert workspace.standing()["passed"] == len(bill(endpoint)) == endpoint.calls == size
    assert workspace.results()["unplanned"] == []
    workspace.run("verify")


@pytest.mark.parametrize("harm", [delete_the_file, overwrite, truncate])
def test_a_ledger_lost_between_runs_costs_only_its_allowance(workspace, endpoint, harm):
    workspace.doubling(8)
    workspace.run("grant", "--calls", 3)
    workspace.run("run", status=3)
    state = workspace.root / ".benchlock"
    harm(state)

    said = workspace.run("run", status=3).err
    if harm is delete_the_file:
        assert "The ledger was deleted" in said
    else:
        assert "move the folder .benchlock aside" in said
        state.rename(workspace.root / "aside")
    resume_with_a_new_ledger(workspace, endpoint, 8)


@pytest.mark.parametrize(
    ("harm", "cause"),
    [(delete_the_file, "deleted"), (delete_the_folder, "deleted"), (overwrite, "damaged")],
)
def test_a_ledger_lost_during_a_run_stops_it_with_every_reply_kept(
    workspace, endpoint, harm, cause
):
    workspace.doubling(20, execution={"concurrency": 3})
    workspace.run("grant", "--calls", 100)
    endpoint.script = gate = Gate(5)
    command = Command(workspace, "run")
    gate.wait_for(3)
    harm(workspace.root / ".benchlock")
    gate.open()

    assert cause in command.finish(3).text
    assert endpoint.calls == 8
    if harm is overwrite:
        (workspace.root / ".benchlock").rename(workspace.root / "aside")
    resume_with_a_new_ledger(workspace, endpoint, 20)


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", disk]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("a tmpfs cannot be mounted here")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def fill(disk):
    with suppress(OSError), (disk / "filler").open("ab", buffering=0) as filler:
        while True:
            filler.write(bytes(2**16))


@pytest.mark.needs("mount")
def test_a_full_disk_stops_the_run_with_every_reply_kept(small_disk, endpoint):
    workspace = Workspace(small_disk / "project", endpoint)
    workspace.doubling(20, execution={"concurrency": 3})
    workspace.run("grant", "--calls", 20)
    endpoint.script = gate = Gate(5)
    command = Command(workspace, "run")
    gate.wait_for(3)
    fill(small_disk)
    gate.open()
    assert "the disk is full" in command.finish(3).text

    fill(small_disk)
    assert "the disk is full" in workspace.run("run", status=3).err
    assert endpoint.calls == 8

    (small_disk / "filler").unlink()
    workspace.run("run")
    assert workspace.standing()["passed"] == endpoint.calls == 20
    assert not list(small_disk.rglob("*.partial"))
    workspace.run("verify")


def test_a_ledger_that_may_not_grow_stops_the_run_with_every_reply_kept(workspace, endpoint):
    workspace.doubling(40, execution={"concurrency": 3})
    workspace.run("grant", "--calls", 40)
    endpoint.script = lambda request: completion(double(request), padding="x" * 50_000)
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (2**20, 2**20))
    said = Command(workspace, "run", prepare=limit).finish(3).text
    assert "the disk is full" in said
    assert 0 < endpoint.calls < 40

    workspace.run("grant", "--calls", 50)
    workspace.run("run")
    assert workspace.standing()["passed"] == endpoint.calls == 40
