"""One ledger under many branches and worktrees."""

import shutil
import subprocess
import sys

import pyarrow.parquet as pq
import pytest
from support.teams import READING
from support.workspace import Workspace

WARM = "generation.temperature=0.7"


def run_and_commit(clone, *arguments, status=0):
    clone.run("run", "--yes", *arguments, status=status)
    clone.commit()


def test_a_run_stays_on_its_branch_until_it_would_be_bought_again(ours, endpoint):
    run_and_commit(ours)
    ours.git("switch", "-c", "warm")
    run_and_commit(ours, WARM)
    ours.git("switch", "main")

    ours.read_all()
    ours.run("run")
    assert ours.status() == ""
    assert ours.sql("FROM leaderboard WHERE kind = 'unplanned'") == []
    ours.run("verify")

    assert "Restored to data/sums from the ledger" in ours.run("run", WARM, "--yes").err
    assert endpoint.calls == 10
    ours.run("verify")


def test_an_old_commit_can_be_read_and_left(ours, endpoint):
    ours.run("grant", "--calls", 2)
    run_and_commit(ours, status=3)
    ours.run("grant", "--calls", 100)
    run_and_commit(ours)
    for commit in ("main~1", "main~2"):
        ours.git("switch", "--detach", commit)
        ours.read_all()
        ours.git("switch", "main")

    for commit in ("main~1", "main~2"):
        ours.git("switch", "--force", "--detach", commit)
        ours.git("clean", "-fd")
        assert "Restored" in ours.run("run").err
        assert (ours.standing()["passed"], endpoint.calls) == (5, 5)


def test_a_branch_keeps_its_own_plan(ours, endpoint):
    ours.git("switch", "-c", "own")
    ours.relabel(1, "two")
    ours.run("freeze")
    ours.commit()
    ours.git("switch", "main")
    run_and_commit(ours)
    ours.git("switch", "own")

    ours.read_all()
    assert "bound to another plan" in ours.run("run", "--yes", status=2).err
    assert (ours.status(), endpoint.calls) == ("", 5)


def test_an_amendment_stays_on_its_branch_with_the_runs_that_rest_on_it(ours, endpoint):
    run_and_commit(ours)
    ours.git("switch", "-c", "relabel")
    ours.relabel(1, "two")
    ours.run("amend", "--reason", "spelt out")
    run_and_commit(ours, WARM)
    ours.git("switch", "main")

    ours.run("run")
    assert "merge that branch first" in ours.run("run", WARM, "--yes", status=2).err
    assert (ours.status(), endpoint.calls) == ("", 10)


@pytest.mark.parametrize("committed", [True, False])
def test_a_removed_record_returns_with_the_reason_and_the_way_to_start_again(
    ours, endpoint, committed
):
    ours.run("run", "--yes")
    if committed:
        ours.commit()
    shutil.rmtree(ours.root / "data/sums")

    assert "`benchlock run` or `dvc repro` restores" in ours.run("show", status=2).err
    assert not (ours.root / "data/sums/plan.json").exists()
    said = ours.run("run").err
    assert "keeps all that was paid for" in said and "benchlock fork" in said
    assert (ours.standing()["passed"], endpoint.calls) == (5, 5)


def test_one_cap_holds_across_worktrees_cleans_and_moves(ours, endpoint, tmp_path):
    ours.run("grant", "--calls", 2)
    ours.worktree(tmp_path / "tree").run("run", "--yes", status=3)
    ours.git("clean", "-fdx")
    ours.run("run", "--yes", status=3)
    assert (endpoint.calls, ours.standing()["answered"]) == (2, 2)


def test_a_project_in_a_repository_keeps_its_cap_when_it_is_moved(tmp_path, endpoint):
    project = Workspace(tmp_path / "before", endpoint)
    project.doubling()
    project.run("grant", "--calls", 2)
    project.shell("git", "init", "--quiet", tmp_path)
    assert "Moved the ledger to" in project.run("run", status=3).err

    project.root = project.root.rename(tmp_path / "after")
    project.run("run", "--yes", status=3)
    assert endpoint.calls == 2


def test_an_edited_derived_table_is_not_believed(ours):
    ours.run("run", "--yes")
    path = ours.root / "data/sums/derived/verdicts.parquet"
    table = pq.read_table(path)
    failing = [[False] * len(table)]
    pq.write_table(table.set_column(table.column_names.index("passed"), "passed", failing), path)
    assert ours.sql("SELECT count(*) AS n FROM trials WHERE NOT passed") == [{"n": 0}]


@pytest.mark.needs("bwrap")
@pytest.mark.parametrize("command", READING, ids=lambda command: command[0])
def test_reading_works_in_a_read_only_checkout(ours, command):
    run_and_commit(ours)
    shutil.rmtree(ours.root / "data/sums/derived")
    read_only = ["bwrap", "--dev-bind", "/", "/", "--ro-bind", ours.root, ours.root]
    done = subprocess.run(
        [*read_only, "--chdir", ours.root, sys.executable, "-m", "benchlock", *command],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout
