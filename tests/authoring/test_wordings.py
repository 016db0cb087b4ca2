"""Conditions with their own prompt or options, and comparisons across them."""

import json

from support.endpoint import prompt_of

WORDINGS = {"plain": {}, "curt": {"prompt": "2x {{ number }}"}}
GENERATOR = """
from benchlock import Scenario

def generate(factor=2, size=3):
    for n in range(1, size + 1):
        yield Scenario(id=str(n), prompt=f"{factor} {n}", target=factor * n)
"""


def only_in_full(request):
    word, number = prompt_of(request).split()
    return str(2 * int(number)) if word == "Double" else "What?"


def compared(workspace, *runs):
    return json.loads(workspace.run("compare", *runs, "--format", "json").out)


def test_wordings_are_planned_and_paired(workspace, endpoint):
    workspace.doubling(size=6, conditions=WORDINGS)
    endpoint.script = only_in_full
    assert "=== 1, to mine (curt)\n[user]\n2x 1\n" in workspace.run("run", "--dry-run").out
    workspace.run("run", "--yes")

    [gap] = [each for each in workspace.results()["comparisons"] if each["scenarios"] == 6]
    assert (abs(gap["difference"]), gap["unplanned"]) == (1, False)
    found = compared(workspace, "mine/plain", "mine/curt")
    assert (found["wins"], found["differences"]) == (6, ["the prompt of 6 scenarios changed"])
    assert "2x 1" in workspace.run("show", "1", "--run", "mine/curt").out
    assert "another version" not in workspace.run("gate", "--threshold", "0").text
    asked = "SELECT prompt FROM {} WHERE scenario_id = '1'"
    assert workspace.sql(asked.format("wordings")) == [{"prompt": "2x 1"}]
    assert workspace.sql(asked.format("scenarios")) == [{"prompt": "Double 1"}]

    workspace.edit("suites/sums/cases.csv", "\n1,2\n", "\n1,What?\n")
    workspace.run("amend", "--reason", "A wrong label")
    assert compared(workspace, "mine/plain", "mine/curt")["losses"] == 1
    workspace.run("verify")
    workspace.edit("conf/experiment/sums.yaml", "2x", "3x")
    assert "changed under conditions.curt" in workspace.run("run", status=2).err
    assert endpoint.calls == 12


def test_a_generators_options_bring_their_own_labels(workspace, endpoint):
    workspace.write("suites/times/times.py", GENERATOR)
    workspace.write("suites/times/suite.yaml", {"generator": "times.py:generate"})
    workspace.experiment(
        "times", "times", conditions={"two": {}, "ten": {"options": {"factor": 10}}}
    )
    endpoint.script = lambda request: str(10 * int(prompt_of(request).split()[1]))
    workspace.run("run", "--yes")

    runs = workspace.results("times")["planned"]
    assert {run["condition"]: run["passed"] for run in runs if run["model"] == "mine"} == {
        "two": 0,
        "ten": 3,
    }
    refusal = workspace.run("run", "--dry-run", "+conditions.ten.options.size=4", status=2).err
    assert "conditions.ten: conditions are paired by id, and these options add or drop 4" in refusal


def test_a_fork_is_compared_with_its_predecessor(workspace, endpoint):
    workspace.doubling(size=6)
    endpoint.script = only_in_full
    workspace.run("run", "--yes")
    workspace.edit("suites/sums/suite.yaml", "Double", "Twice")
    workspace.run("fork", "twice")
    workspace.edit(
        "conf/models/mine.yaml", "provider:", "generation: {temperature: 1}\n  provider:"
    )
    workspace.run("run", "experiment=twice", "--yes")

    found = compared(workspace, "sums:mine", "twice:mine")
    assert (found["wins"], found["caveats"]) == (6, [])
    assert found["differences"] == [
        "generation.temperature changed from null to 1.0",
        "the prompt of 6 scenarios changed",
    ]
    assert "sums:mine is better" in workspace.run("compare", "sums:mine", "twice:mine").out
    assert compared(workspace, "sums:oracle", "twice:oracle")["difference"] == 0
