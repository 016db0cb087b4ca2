"""The examples of maths, graded answers and multiple choice, run against scripted replies."""

import json
import shutil
import tomllib

import pytest
from support.endpoint import prompt_of
from support.workspace import REPOSITORY

from benchlock.checks import maths


def start(workspace, name, key, replies):
    """The endpoint gives `replies` by id. It finds a case by its column `key`."""
    folder = shutil.copytree(REPOSITORY / "examples" / name, workspace.root / "suites" / name)
    cases = list(map(json.loads, (folder / "cases.jsonl").read_text().splitlines()))
    workspace.endpoint.script = lambda request: next(
        replies(case) for case in cases if case[key] in prompt_of(request)
    )
    workspace.experiment("sums", name)
    assert "oracle: 12/12" in workspace.run("check").out


def test_maths_takes_any_equal_form(workspace):
    replies = {
        "tank": "Together they take 3.75 hours.",
        "roots": r"$\boxed{\sqrt{147}}$",
        "quadratic": r"\boxed{7, -4}",
        "ring": "33",
        "expand": r"\boxed{2x^2 + 7x + 15}",
    }
    start(workspace, "maths", "problem", lambda case: replies.get(case["id"], "No idea."))
    workspace.run("run", "--yes")
    passed = workspace.sql("select scenario_id from trials where model = 'mine' and passed")
    assert {each["scenario_id"] for each in passed} == {"tank", "roots", "quadratic"}
    assert workspace.standing()["findings"]["causes"] == {"no answer given": 7}


def test_another_release_of_the_maths_library_changes_no_verdict(workspace, monkeypatch):
    start(workspace, "maths", "problem", lambda case: maths.boxed(case["answer"]))
    workspace.run("run", "--yes")
    before = workspace.results()
    monkeypatch.setattr(maths.metadata, "version", lambda name: "99")
    for command in ("run", "verify"):
        refusal = workspace.run(command, status=None)
        assert refusal.status and "needs math-verify 0.9.0, and 99 is installed" in refusal.text
    assert workspace.results() == before


def test_the_extra_installs_the_releases_that_the_scorer_needs():
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
    assert project["optional-dependencies"]["math"] == list(map("==".join, maths.LIBRARIES.items()))


def test_graded_gives_partial_credit(workspace):
    replies = {"orchard-1": "Frost.", "observatory-3": "Red film"}
    start(workspace, "graded", "question", lambda case: replies.get(case["id"], "Unknown"))
    workspace.run("run", "--yes")
    run = workspace.standing()
    assert (run["score"], run["passed"]) == (pytest.approx((2 / 3 + 1) / 12, abs=1e-6), 1)
    assert run["interval"] == "agresti-coull-clustered"
    assert 0 < workspace.standing("whole-passage")["score"] < 0.3


def test_multiple_choice_reports_which_classes_are_confused(workspace):
    replies = {"A": "Answer: B. Wait, no. Answer: A", "B": "A", "C": "(C)", "D": "A or D"}
    start(workspace, "multiple-choice", "question", lambda case: replies[case["answer"]])
    workspace.run("run", "--yes")
    workspace.run("verify")
    found = workspace.standing()["findings"]["classification"]
    assert [tuple(each.values()) for each in found["classes"]] == [
        ("A", [3, 0, 0, 0], 0, 0.5, 1, 0.666667),
        ("B", [3, 0, 0, 0], 0, None, 0, 0),
        ("C", [0, 0, 3, 0], 0, 1, 1, 1),
        ("D", [0, 0, 0, 0], 3, None, 0, 0),
    ]
    report = (workspace.root / "data/sums/report.md").read_text()
    assert "| A | 3 | 0 | 0 | 0 | 0 | 50.0% | 100.0% | 66.7% |" in report
    assert "Macro F1 is 41.7%" in report


def test_targets_that_do_not_recur_are_no_classes(workspace):
    workspace.doubling(6)
    workspace.run("run", "--yes")
    assert "classification" not in workspace.standing()["findings"]
