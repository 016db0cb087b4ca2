"""A cap pays for finished trials: 8 tasks of 6 turns, counted at the endpoint."""

import pytest
from support.agents import TASK, running

pytestmark = pytest.mark.needs("bwrap")


@pytest.fixture
def project(bench, workspace):
    bench.suite(tasks=[TASK | {"id": f"add-{n}", "max_turns": 10} for n in range(8)])
    bench.replies(*[running("true")] * 4, running("memo add milk"), "Done.")
    workspace.experiment("memo", "memo", execution={"concurrency": 8})
    return workspace


def passed(project):
    return project.sql("SELECT count(*) AS n FROM trials WHERE model = 'mine' AND passed")[0]["n"]


def test_trials_are_finished_before_others_start(project, endpoint):
    project.run("grant", "--calls", 32)
    assert "no room for another whole trial (30 of 32" in project.run("run", status=3).err
    assert (endpoint.calls, passed(project)) == (30, 5)

    project.run("grant", "--calls", 64)
    project.run("run")
    assert (endpoint.calls, passed(project)) == (48, 8)


def test_a_cap_that_is_just_enough_finishes_them_all(project, endpoint):
    project.run("grant", "--calls", 48)
    project.run("run")
    assert (endpoint.calls, passed(project)) == (48, 8)


def test_a_dollar_cap_leaves_no_trial_half_done(project, endpoint):
    project.run("grant", "--usd", 0.007)
    project.run("run", "generation.max_tokens=10", status=3)
    assert 0 < endpoint.calls == 6 * passed(project)
    assert endpoint.calls * 140e-6 <= 0.007


def test_two_models_share_the_cap_in_whole_trials(project, endpoint):
    project.experiment("memo", "memo", models=["mine", "other"], execution={"concurrency": 8})
    project.run("grant", "--calls", 32)
    project.run("run", status=3)
    query = "SELECT count(*) AS n FROM trials WHERE model IN ('mine', 'other') AND passed"
    assert (endpoint.calls, project.sql(query)) == (30, [{"n": 5}])
