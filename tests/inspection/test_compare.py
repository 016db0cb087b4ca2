import json

import pytest
from support.endpoint import failure
from support.workspace import double, number_in


def weak_on_the_first_six(request):
    return "no" if request["model"] == "weak" and number_in(request) <= 6 else double(request)


@pytest.fixture
def two_models(workspace, endpoint):
    workspace.doubling(size=10, models=["mine", "weak"])
    endpoint.script = weak_on_the_first_six
    workspace.run("run", "--yes")
    return workspace


def compared(workspace, *runs):
    return json.loads(workspace.run("compare", *runs, "--format", "json").out)


def latest(workspace):
    return workspace.sql("FROM leaderboard WHERE kind = 'unplanned' AND NOT baseline")[-1]["run_id"]


def test_six_disagreements_one_way(two_models, endpoint):
    gap = compared(two_models, "weak", "mine/default")
    assert (gap["difference"], gap["p"], gap["wins"], gap["losses"]) == (-0.6, 0.03125, 0, 6)
    assert (gap["scenarios"], gap["unplanned"], gap["caveats"]) == (10, False, [])
    assert "mine is better" in two_models.run("compare", "weak", "mine").out
    assert "cannot be told apart" in two_models.run("compare", "mine", "oracle").out
    assert endpoint.calls == 20


def test_an_unplanned_run_is_marked_and_a_reworded_scenario_left_out(two_models):
    two_models.edit("suites/sums/cases.csv", "\n1,2\n", "\n11,22\n")
    two_models.run("run", "--draft", "--models", "weak", "--yes")
    draft = latest(two_models)
    gap = compared(two_models, "mine", draft[-6:])
    assert (gap["b"], gap["unplanned"], gap["scenarios"], gap["wins"]) == (draft, True, 9, 5)
    text = two_models.run("compare", "mine", draft).out
    assert "unplanned" in text and "Left out: 1 scenario" in text


def test_other_labels_are_pointed_out(two_models):
    two_models.edit("suites/sums/cases.csv", "\n1,2\n", "\n1,no\n")
    two_models.run("run", "--draft", "--models", "weak", "--yes")
    [caveat] = compared(two_models, "weak", latest(two_models))["caveats"]
    assert "different labels" in caveat


def test_refusals(two_models, endpoint):
    assert "same run" in two_models.run("compare", "mine", "mine/default", status=2).err
    assert "no run is called 'nobody'" in two_models.run("compare", "mine", "nobody", status=2).err
    two_models.write("suites/sums/cases.csv", "number,answer\n21,42\n22,44\n")
    two_models.run("run", "--draft", "--models", "mine", "--yes")
    assert (
        "no scenario with the same id"
        in two_models.run("compare", "mine", latest(two_models), status=2).err
    )
    endpoint.script = lambda request: failure(500)
    two_models.run("run", "--draft", "--models", "weak", "--yes", status=3)
    assert "has no score" in two_models.run("compare", "mine", latest(two_models), status=2).err
