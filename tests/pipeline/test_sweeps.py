import json

import pytest
from support.endpoint import failure
from support.workspace import double


def metrics(workspace):
    return json.loads((workspace.root / "data/sums/metrics.json").read_text())


def test_a_multirun_runs_each_combination_once(workspace, endpoint):
    workspace.doubling(2)
    workspace.model("other")
    sweep = ("run", "-m", "models=[mine],[other]", "generation.temperature=null,0.7", "--yes")
    out = workspace.run(*sweep).out

    sent = [(request["model"], request.get("temperature")) for request in endpoint.requests]
    assert sent[::2] == [("mine", None), ("mine", 0.7), ("other", None), ("other", 0.7)]
    rows = [line for line in out.splitlines() if line.startswith("models=")]
    assert [" unplanned " in row for row in rows] == [False, True, True, True]
    assert all("100.0%" in row for row in rows)
    workspace.run(*sweep)
    assert endpoint.calls == 8


def test_a_combination_with_no_score_stops_no_other(workspace, endpoint):
    workspace.doubling(1, execution={"max_attempts": 1})
    endpoint.script = lambda request: failure(500) if request["seed"] == 1 else double(request)
    err = workspace.run("run", "-m", "generation.seed=range(1,3)", "--yes", status=3).err
    assert [request["seed"] for request in endpoint.requests] == [1, 2]
    assert "no score for mine (default) with generation.seed=1;" in err


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["-m", "repeats=1,0"], "repeats"),
        (["-m", "repeats=interval(1,3)"], "the override of repeats"),
        (["-m", "repeats=range(3,1)"], "list its values"),
        (["-m", "repeats=1,,2"], "the override of repeats"),
        (["-m", "generation.seed=range(999999999)"], "at most 1,000"),
        (["repeats=1,2"], "benchlock run -m"),
    ],
)
def test_a_bad_sweep_is_refused_before_any_call(workspace, endpoint, arguments, named):
    workspace.doubling(1)
    assert named in workspace.run("run", *arguments, "--yes", status=2).err
    assert endpoint.calls == 0


def test_the_metrics_are_the_plans_whatever_else_has_run(workspace, endpoint):
    workspace.doubling(2, models=["mine", "weak"])
    endpoint.script = lambda request: double(request) if request["model"] == "mine" else "2"
    workspace.run("run", "--yes")
    workspace.run("run", "repeats=2", "--yes")
    assert metrics(workspace) == {
        "kind": "planned",
        "score": 0.75,
        "calls": 4,
        "cost_usd": 0.00056,
        "runs": {"mine": {"score": 1}, "weak": {"score": 0.5}},
        "run_ids": None,
    }


@pytest.mark.slow
def test_each_dvc_experiment_has_its_own_metrics_under_the_same_names(workspace, endpoint):
    workspace.model("mine", api_key_env="MINE_KEY")
    workspace.doubling(2)
    workspace.write(".env", "MINE_KEY=key-from-the-file\n")
    workspace.under_dvc()
    endpoint.script = lambda request: "2" if "temperature" in request else double(request)
    workspace.shell("benchlock", "grant", "--calls", 100)
    workspace.shell("dvc", "exp", "run", "--name", "cold")
    workspace.commit()
    hot = ("--temp", "--name", "hot", "-S", "generation.temperature=0.7", "-S", "repeats=2")
    workspace.shell("dvc", "exp", "run", *hot)

    diff = json.loads(workspace.shell("dvc", "metrics", "diff", "HEAD", "hot", "--json").out)
    changed = {
        key: (each["old"], each["new"]) for key, each in diff["data/sums/metrics.json"].items()
    }
    assert changed.pop("run_ids")[1]
    assert changed == {
        "kind": ("planned", "unplanned"),
        "score": (1, 0.5),
        "calls": (2, 4),
        "cost_usd": (0.00028, 0.00056),
    }
    assert {each["Authorization"] for each in endpoint.headers} == {"Bearer key-from-the-file"}
    workspace.shell("dvc", "exp", "apply", "hot")
    workspace.shell("benchlock", "verify")
    workspace.edit("data/sums/metrics.json", '"unplanned"', '"planned"')
    assert "metrics.json" in workspace.shell("benchlock", "verify", status=1).out
