"""Every folder of examples/ starts a project that runs."""

import re

import pytest
from support.workspace import REPOSITORY

EXAMPLES = sorted(path.parent.name for path in REPOSITORY.glob("examples/*/suite.yaml"))
# By example, the system program that it needs.
NEEDS = {"code": "bwrap"}
# Any model may give it as a wrong answer, and a judge as its verdict.
REPLY = '{"reason": "Scripted.", "pass": true}'


def marked(name):
    return pytest.param(name, marks=[pytest.mark.needs(NEEDS[name])] if name in NEEDS else [])


@pytest.mark.parametrize("name", list(map(marked, EXAMPLES)))
def test_an_example_runs_and_verifies(name, workspace, endpoint):
    # An example that brings the thing under test is run as it stands.
    experiment = REPOSITORY / "examples" / name / "experiment.yaml"
    has_model = experiment.exists() and "/models: []" not in experiment.read_text()
    workspace.run("init", name, "--example", name, *([] if has_model else ["--model", "llamacpp"]))
    workspace.root /= name
    for file in workspace.root.glob("conf/models/*.yaml"):
        file.write_text(re.sub(r"base_url: \S+", f"base_url: {endpoint.url}", file.read_text()))
    endpoint.script = lambda request: REPLY

    workspace.run("run", "--yes")
    workspace.run("verify")

    runs = workspace.results(name)["planned"]
    assert any(not run["baseline"] for run in runs)
    assert all(run["answered"] == run["trials"] > 0 for run in runs)
    baseline, score = ("empty", 0) if name == "support-bot" else ("oracle", 1)
    assert workspace.standing(baseline, experiment=name)["score"] == score


def test_an_unknown_example_is_refused_with_the_known_ones(workspace):
    refusal = workspace.run("init", "demo", "--example", "../suites/capitals", status=None)

    assert refusal.status != 0
    assert ", ".join(EXAMPLES) in refusal.err
    assert not (workspace.root / "demo").exists()
