import pytest
from support.endpoint import failure
from support.workspace import double, number_in

import benchlock


def test_a_pilot_projects_the_cost_and_is_never_the_planned_run(workspace, endpoint):
    workspace.doubling(20, repeats=2)
    worst = workspace.run("run", "--dry-run").out.partition("at most ")[2].split()[0]
    err = workspace.run("run", "--sample", 3, "--yes").err
    assert f"likely 40 calls and $0.0056; at worst 40 calls and {worst}." in err
    assert len(drawn := set(map(number_in, endpoint.requests))) == 3
    assert drawn != {1, 2, 3}

    [projection] = benchlock.run("sums", project=workspace.root, sample=3).projections
    assert endpoint.calls == 6
    workspace.run("run", "--yes")
    assert projection.likely_usd == pytest.approx(workspace.standing()["spend"]["cost_usd"])
    assert workspace.standing(kind="unplanned")["reason"] == "pilot"
    assert "projections" not in workspace.results()


def test_an_empty_sample_is_refused(workspace):
    workspace.doubling()
    assert "--sample" in workspace.run("run", "--sample", 0, "--yes", status=2).err


def test_the_progress_line_and_the_report_show_one_cost(workspace, endpoint):
    workspace.doubling(3, execution={"max_attempts": 1})
    endpoint.script = lambda request: failure(500) if number_in(request) == 3 else double(request)
    workspace.run("run", "--yes", status=3)
    endpoint.script = double
    printed = workspace.run("run", "--yes")
    cost = "$0.000420 and 1 call of unknown cost"
    assert f"4 calls, {cost}" in printed.err
    assert cost in printed.out


def test_a_free_models_call_costs_nothing_however_it_ends(workspace, endpoint):
    workspace.model("mine", price={"input": 0, "output": 0})
    workspace.doubling(3, execution={"max_attempts": 1})
    endpoint.script = lambda request: failure(500) if number_in(request) == 3 else double(request)
    assert "unknown cost" not in workspace.run("run", "--yes", status=3).text
    assert workspace.standing()["spend"]["cost_usd"] == 0


def test_a_pilots_worst_case_is_of_each_conditions_own_wording(workspace, endpoint):
    workspace.doubling(3, conditions={"long": {"prompt": "Read on. " * 500 + "{{ number }}"}})
    endpoint.script = lambda _: "2"
    worst = workspace.run("run", "--dry-run").out.partition("at most ")[2].split()[0]
    assert f"at worst 3 calls and {worst}." in workspace.run("run", "--sample", 1, "--yes").err
