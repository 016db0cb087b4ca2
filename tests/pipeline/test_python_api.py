"""`benchlock.run`, `results` and `sql`, always called from outside the project's folder."""

import asyncio
import io
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import hydra
import pyarrow as pa
import pytest
from support.endpoint import failure
from support.workspace import Workspace

import benchlock
from benchlock import BenchlockError, IncompleteError
from benchlock.core.project import Project
from benchlock.pipeline.job import Job


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    (folder := tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(folder)
    yield
    assert Path.cwd() == folder
    assert not list(folder.iterdir())


@pytest.fixture
def sums(workspace):
    workspace.doubling()
    return workspace.root


def score_of(results, model="mine"):
    [run] = [each for each in results.planned if each.model == model]
    return run.score


def test_a_run_gives_what_the_commands_give_and_prints_nothing(workspace, sums, capfd):
    ran = benchlock.run("sums", project=sums, yes=True)
    assert isinstance(ran, benchlock.Results)
    assert isinstance(ran.planned[0], benchlock.RunResult)
    assert score_of(ran) == 1
    read = benchlock.results("sums", project="../project/suites")
    assert ran.stored() == read.stored()
    assert ran.stored().items() <= workspace.results().items()
    query = "SELECT model, passed, score FROM leaderboard ORDER BY model"
    table = benchlock.sql(query, project=sums)
    assert table.schema.types == [pa.string(), pa.int64(), pa.float64()]
    assert table.to_pylist() == workspace.sql(query)
    assert capfd.readouterr().out == ""


def test_only_the_allowance_is_spent_and_nobody_is_asked(workspace, sums, endpoint, monkeypatch):
    monkeypatch.setattr("sys.stdin", typed := io.StringIO("yes\n"))
    for yes in (False, "no"):
        with pytest.raises(BenchlockError, match="no allowance is granted"):
            benchlock.run("sums", project=sums, yes=yes)
    assert (endpoint.calls, typed.tell()) == (0, 0)

    workspace.run("grant", "--calls", 3)
    with pytest.raises(IncompleteError, match="no score for mine"):
        benchlock.run("sums", project=sums, yes=True)
    assert endpoint.calls == 3
    assert score_of(benchlock.results("sums", project=sums)) is None
    workspace.run("grant", "--calls", 5)
    assert score_of(benchlock.run("sums", project=sums)) == 1
    assert endpoint.calls == 5


def test_overrides_and_choices_make_an_unplanned_run(sums, endpoint):
    ran = benchlock.run("sums", "repeats=2", models="mine", only=["1", 2], project=sums, yes=True)
    [run] = [each for each in ran.unplanned if each.model == "mine"]
    assert (run.trials, endpoint.calls) == (4, 4)


def test_an_outage_is_raised(sums, endpoint):
    endpoint.script = lambda request: failure(500)
    with pytest.raises(IncompleteError):
        benchlock.run("sums", project=sums, yes=True)


@pytest.mark.parametrize(
    ("arguments", "options", "cause"),
    [
        (["products"], {}, "products.yaml does not exist"),
        (["sums", "."], {}, "not an override"),
        (["sums"], {"only": []}, "at least one name"),
        (["sums"], {"models": []}, "at least one name"),
        (["sums"], {"only": ""}, "scenario"),
        (["sums"], {"again": " "}, "needs a reason"),
        (["sums"], {"project": "absent"}, "absent is not a folder"),
    ],
)
def test_bad_arguments_spend_nothing(sums, endpoint, arguments, options, cause):
    with pytest.raises(BenchlockError, match=cause):
        benchlock.run(*arguments, **{"project": sums, "yes": True} | options)
    assert endpoint.calls == 0


def test_what_cannot_be_read_is_named(sums):
    with pytest.raises(BenchlockError, match="nothing is recorded under data/products"):
        benchlock.results("products", project=sums)
    with pytest.raises(BenchlockError, match="nothing is recorded under data/products"):
        benchlock.sql("FROM leaderboard", "products", project=sums)
    with pytest.raises(BenchlockError, match="nowhere"):
        benchlock.sql("FROM nowhere", project=sums)


def test_it_runs_inside_an_event_loop(sums):
    async def cell():
        return benchlock.run("sums", project=sums, yes=True)

    assert score_of(asyncio.run(cell())) == 1


def test_threads_share_a_run_and_keep_projects_apart(sums, endpoint, tmp_path):
    other = Workspace(tmp_path / "other", endpoint)
    other.doubling(size=3)

    def trials(project):
        ran = benchlock.run("sums", project=project, yes=True)
        assert score_of(ran) == score_of(benchlock.results("sums", project=project)) == 1
        return benchlock.sql("FROM trials WHERE model = 'mine'", project=project).num_rows

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(trials, [sums, other.root] * 2)) == [5, 3, 5, 3]
    assert endpoint.calls == 8


def test_a_program_keeps_its_own_hydra(sums, tmp_path):
    (tmp_path / "app.yaml").write_text("rate: 3")
    with hydra.initialize_config_dir(str(tmp_path), version_base="1.2"):
        assert score_of(benchlock.run("sums", project=sums, yes=True)) == 1
        assert hydra.compose("app").rate == 3
        assert str(hydra.version.getbase()) == "1.2"


@pytest.mark.parametrize(
    "program", ["from benchlock import *", "import benchlock.cli as c; c.main(['--help'])"]
)
def test_importing_and_help_load_no_large_library(program):
    report = "import atexit, json, sys; atexit.register(lambda: print(json.dumps([*sys.modules])))"
    printed = subprocess.check_output([sys.executable, "-c", f"{report}; {program}"], text=True)
    assert not {"duckdb", "hydra", "numpy", "pyarrow"} & {*json.loads(printed.splitlines()[-1])}


@pytest.mark.parametrize("folder", ["conf/experiment", "elsewhere"])
def test_an_edit_between_two_calls_is_seen_wherever_the_file_lies(workspace, folder):
    workspace.doubling()
    way = os.path.relpath(f"{folder}/limits", "conf/experiment")
    workspace.edit("conf/experiment/sums.yaml", "defaults:\n", f"defaults:\n- {way}\n")
    for repeats in (1, 2):
        workspace.write(f"{folder}/limits.yaml", f"# @package _global_\nrepeats: {repeats}\n")
        assert Job.from_arguments([], Project.find(workspace.root)).config.repeats == repeats


def test_one_id_may_be_a_bare_number(sums):
    results = benchlock.run("sums", only=1, project=sums, yes=True)
    [run] = [each for each in results.unplanned if each.model == "mine"]
    assert (run.trials, run.score) == (1, 1)
