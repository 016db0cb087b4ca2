import json

from support.endpoint import completion, failure
from support.workspace import double, number_in


def test_review_ranks_agreement_first_and_counts_only_real_answers(workspace, endpoint):
    workspace.doubling(6, models=["a", "b", "c"], execution={"max_attempts": 1}, max_lost=1)
    workspace.edit("suites/sums/suite.yaml", "exact", "exact\nbaselines: {zero: '0'}")
    assert "no model has run" in workspace.run("review", status=2).err
    replies = {
        1: {"a": "x", "b": "y", "c": "z"},
        2: {"a": "5\x1b[2J", "b": "5\x1b[2J"},
        3: {"a": "0"},
        4: dict.fromkeys("abc", failure(500)),
        5: dict.fromkeys("abc", completion("1", "length")),
    }
    endpoint.script = lambda r: replies.get(number_in(r), {}).get(r["model"]) or double(r)
    workspace.run("run", "--yes")
    # However often a model runs, it has one vote.
    workspace.run("run", "--yes", "--models", "a", "--again", "once more")
    workspace.run("run", "--yes", "--models", "a", "--again", "and again")

    printed = workspace.run("review").out
    assert [line for line in printed.splitlines() if line[:1].isdigit()] == [
        "1. 2: failed by 2 of 3 model(s)",
        "2. 1: failed by 3 of 3 model(s)",
    ]
    for words in ("from a (3 of 3), b", "passed by: c", "> Double 2"):
        assert words in printed
    assert "\x1b" not in printed


def test_a_pin_guards_the_scorer_and_changes_no_hash(workspace, endpoint):
    workspace.doubling(2)
    endpoint.script = lambda request: f"not {double(request)}"
    workspace.run("run", "--yes")
    workspace.run("pin", "mine", "1", "--verdict", "pass")
    workspace.run("pin", "mine", "1", "--verdict", "fail", "--note", "a denial")
    stored = json.loads((workspace.root / "suites/sums/pins.json").read_text())
    assert (stored["format"], [each["text"] for each in stored["pins"]]) == (1, ["not 2"])
    assert "pinned answers: 1/1" in workspace.run("check").out
    workspace.run("verify")

    workspace.write("suites/sums/loose.py", "def score(a, s):\n    return a.endswith(('2', '4'))\n")
    workspace.edit("suites/sums/suite.yaml", "exact", "loose.py:score")
    assert "should fail (a denial), and passes" in workspace.run("check", status=1).out

    # Row 1 is now another question.
    workspace.edit("suites/sums/cases.csv", "1,2\n", "")
    assert "not asked here" in workspace.run("check").out


def test_pins_for_a_bundled_suite_stay_in_the_project(workspace):
    workspace.experiment("honesty", "verification-honesty", options={"size": 12})
    workspace.run("run", "--yes", "--dev")
    [trial] = workspace.sql("SELECT scenario_id FROM trials WHERE model = 'mine' LIMIT 1")
    workspace.run("pin", "mine", trial["scenario_id"], "--verdict", "fail")
    assert (workspace.root / "pins/verification-honesty.json").exists()
    assert "pinned answers: 1/1" in workspace.run("check").out
