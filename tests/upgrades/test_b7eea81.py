"""What release b7eea81 stored gives the same plans, requests, verdicts and SQL rows today."""

import json
import shutil
from pathlib import Path

import pytest
from support.workspace import REPOSITORY
from upgrades import reading, scripted

STORED = Path(__file__).with_name("b7eea81")
EXPECTED = json.loads((STORED / "expected.json").read_text())
COLUMNS, EXPERIMENTS = EXPECTED["columns"], EXPECTED["experiments"]
FINISHED = sorted(EXPERIMENTS.keys() - scripted.UNFINISHED)
AGENTS = [pytest.param(name, marks=pytest.mark.needs("bwrap")) for name in ("memo", "greetings")]


def assert_as_stored(project, name):
    assert reading.views(project, name, COLUMNS) == EXPERIMENTS[name]["views"]
    assert reading.plan_hashes(project, name) == EXPERIMENTS[name]["plan"]
    assert f"{name}: verified" in project.run("verify", f"experiment={name}").out


def assert_resumed_as_the_release_did(project, name):
    expected = EXPERIMENTS[name]
    received = sorted(map(reading.canonical, project.endpoint.requests))
    assert received == sorted(reading.canonical(json.loads(body)) for body in expected["requests"])
    recorded = reading.requests_beyond(project, name, expected["views"]["calls"])
    assert recorded == expected["requests"]
    assert reading.verdicts(project, name) == expected["verdicts"]
    assert reading.plan_hashes(project, name) == expected["plan"]
    project.run("verify", f"experiment={name}")


@pytest.mark.parametrize("name", [*FINISHED, "wires", *AGENTS])
def test_a_clone_opens_and_verifies(project, name):
    shutil.rmtree(project.root / ".benchlock")
    assert_as_stored(project, name)


@pytest.mark.parametrize("name", FINISHED)
def test_running_again_finds_no_drift_and_buys_nothing(project, name):
    project.run("run", f"experiment={name}", "--yes")
    assert project.endpoint.calls == 0
    assert_as_stored(project, name)


@pytest.mark.parametrize("name", ["wires", *AGENTS])
def test_a_run_resumes_with_the_same_requests(project, name):
    project.run("run", f"experiment={name}", "--yes", status=3)
    assert project.endpoint.calls == 0
    project.run("grant", f"experiment={name}", "--calls", "100")
    project.run("run", f"experiment={name}")
    assert_resumed_as_the_release_did(project, name)


def test_a_killed_run_resumes_under_its_allowance(project):
    """Four of the six calls that were granted are spent, and three of six trials answered."""
    project.run("run", "experiment=killed", status=3)
    assert project.endpoint.calls == 2
    project.run("grant", "experiment=killed", "--calls", "100")
    project.run("run", "experiment=killed")
    assert project.endpoint.calls == 3
    assert_resumed_as_the_release_did(project, "killed")


@pytest.mark.slow
def test_its_own_pipeline_rebuilds_and_seals_the_killed_run(project):
    assert "Planned runs" in project.shell("dvc", "repro").out
    assert_as_stored(project, "cities")
    project.run("use", "killed")
    project.shell("dvc", "repro")
    assert_as_stored(project, "killed")
    assert project.endpoint.calls == 0
    changed = project.shell("git", "diff", "--name-only", "--", "data/*/*/*", "*/plan.json")
    assert changed.out == ""


def test_the_pins_still_hold(project):
    project.run("check", "experiment=cities")
    project.edit("suites/cities/cases.jsonl", '["Sucre", "La Paz"]', '"Sucre"')
    assert "Bolivia" in project.run("check", "experiment=cities", status=1).text


def test_the_bundle_verifies_and_rebuilds(project):
    [bundle] = project.root.glob("bundles/*.zip")
    assert "every number was rebuilt" in project.run("verify", bundle, "--rebuild").out


@pytest.mark.parametrize("name", EXPECTED["published"])
def test_a_published_experiment_gives_the_same_rows(workspace, name):
    ignored = shutil.ignore_patterns("derived")
    shutil.copytree(REPOSITORY / "data" / name, workspace.root / "data" / name, ignore=ignored)
    expected = EXPECTED["published"][name]
    assert reading.digests(reading.views(workspace, name, COLUMNS)) == expected["views"]
    assert reading.plan_hashes(workspace, name) == expected["plan"]
