"""Unplanned runs among themselves, models against baselines, and what a command ends with."""

import json
import re

import pytest
from support.endpoint import failure
from support.towns import import_towns
from support.workspace import double, number_in


def words(text):
    return " ".join(text.split())


def report(workspace, experiment):
    return (workspace.root / "data" / experiment / "report.md").read_text()


def test_imports_are_ranked_and_tested_and_stay_apart(workspace):
    printed = import_towns(workspace)
    assert re.findall(r"^(\d) +(\w+) +imported", printed, re.M) == [
        ("1", "ace"),
        ("2", "mid"),
        ("3", "low"),
    ]
    assert "It is better than mid and low. Each beats the best trivial baseline" in words(printed)
    results, page = workspace.results("towns"), report(workspace, "towns")
    assert (results["comparisons"], results["plan"]["runs_before_freeze"]) == ([], 0)
    titles = re.findall("^## (.*)", page, re.M)
    assert titles[:4] == [
        "Unplanned runs",
        "Planned runs",
        "Unplanned comparisons",
        "Against the baselines",
    ]
    assert "| A pattern takes the answer out" in page.partition("## How it is scored")[2]
    assert "By zone" in titles and "Calls and cost" not in titles and "Valid schema" not in page
    places = 'SELECT model, rank, "group", unplanned_group FROM leaderboard WHERE NOT baseline'
    assert sorted(tuple(row.values()) for row in workspace.sql(places)) == [
        ("ace", 1, None, "a"),
        ("low", 3, None, "c"),
        ("mid", 2, None, "b"),
    ]
    gaps = "SELECT against_model, against_baseline, wins, losses, p FROM comparisons"
    assert [
        tuple(row.values()) for row in workspace.sql(f"{gaps} WHERE model = 'mid' ORDER BY 1")
    ] == [
        ("always-3", True, 17, 0, pytest.approx(2 / 2**17, rel=1e-5)),
        ("low", False, 6, 0, 2 / 2**6),
    ]
    assert "verified" in workspace.run("verify").out


def test_only_runs_of_the_same_test_share_a_ranking(workspace, monkeypatch):
    monkeypatch.setattr("benchlock.report.rankings.MOST_UNPLANNED", 2)
    workspace.doubling(3)
    for options in ([], ["--again=1"], ["--again=2"], ["--again=3"], ["--filter=1"]):
        workspace.run("run", "--yes", *options)
    results = workspace.results()
    named = {run["run_id"]: run["reason"] or run["purpose"] for run in results["unplanned"]}
    rankings = [[named.get(name, "planned") for name in ids] for ids in results["rankings"]]
    assert rankings == [["planned"], ["filter"], ["3", "2"]]
    assert [run["rank"] for run in results["unplanned"]] == [None, 1, 1, 1]


def test_a_label_of_imports_is_amended_and_the_plan_then_binds(workspace):
    import_towns(workspace)
    workspace.edit("suites/towns/cases.jsonl", '"Town 40"', '"Atlantis"')
    printed = workspace.run("amend", "--reason", "It sank").words
    assert "45.0% (18/40) 47.5% (19/40) 40" in printed
    assert workspace.results("towns")["plan"]["state"] == "bound"
    assert "verified" in workspace.run("verify").out
    workspace.edit("suites/towns/cases.jsonl", '"Town 39"', '"Atlantis"')
    assert "amend --reason" in workspace.run("import", "ace.jsonl", "--model=new", status=2).err


def test_imports_under_a_replaced_plan_say_so(workspace):
    import_towns(workspace)
    workspace.run("publish")
    workspace.edit("suites/towns/cases.jsonl", '"Town 40"', '"Atlantis"')
    printed = workspace.run("import", "ace.jsonl", "--model=ace").words
    assert "The imports of low, mid were scored under other scenarios, labels or rules" in printed
    assert workspace.results("towns")["plan"]["state"] == "frozen"


def test_a_command_ends_with_a_leaderboard_and_a_conclusion_in_80_columns(workspace):
    models = ["a-model-whose-name-is-far-longer-than-most-names-are", "東京" * 9, "down"]
    conditions = {"with-a-long-name": {"system": "Digits."}, "plain": {}}
    workspace.model("東京" * 9)
    workspace.doubling(12, models=models, conditions=conditions, execution={"max_attempts": 1})

    def script(request):
        if request["model"] == "down":
            return failure(500, message="The server is on fire, " * 6)
        return double(request) if request["model"] == models[0] or number_in(request) < 3 else "?"

    workspace.endpoint.script = script
    printed = workspace.run("run", "--yes", status=3).out
    assert max(len(line) + len(re.findall("[東京]", line)) for line in printed.splitlines()) <= 80
    assert f"Under plain: {models[0]} scores 100.0%, the top score." in words(printed)
    assert words(printed).count("12 of 12 trials lost") == 1
    assert "Paired comparisons" not in printed
    assert "Paired comparisons" in workspace.run("run", "--yes", "--details", status=3).out


def test_a_long_reason_starts_in_its_row_and_stands_whole_below(workspace):
    reason = "pull request 7, which rewrites the system prompt and much else besides"
    workspace.doubling(2)
    workspace.run("run", "--yes")
    outcome = workspace.run("run", "--yes", "--again", reason)
    assert re.search(r"^mine +rerun 1 +repeat: pull request.*… +100.0%", outcome.out, re.M)
    assert reason in outcome.words


def test_a_scorers_fault_is_reported_once(workspace):
    workspace.doubling(30)
    workspace.edit("suites/sums/suite.yaml", "exact", "scorer.py:score")
    workspace.write("suites/sums/scorer.py", "def score(answer, scenario):\n    return {}[answer]")
    printed = workspace.run("check", status=1).out
    assert printed.count("KeyError") == 1 and "1 and 29 more" in printed


def test_results_of_the_first_method_keep_their_numbers(workspace):
    import_towns(workspace)
    path, results = workspace.root / "data/towns/results.json", workspace.results("towns")
    path.write_text(json.dumps(results | {"method": 1}))
    assert "runs_before_freeze is 0, not 3" in workspace.run("verify", status=1).out


def test_what_is_said_of_a_rerun_is_never_said_of_its_planned_run(workspace):
    workspace.doubling(8, models=("mine", "other"))
    workspace.run("run", "--yes")
    workspace.endpoint.script = lambda _: "No idea"
    reason = "the server was upgraded on Monday night"
    printed = workspace.run("run", "--yes", "--again", reason).words
    assert "But mine has since fallen to 0.0% and other to 0.0%." in printed
    assert f"mine rerun 1, other rerun 1: repeat: {reason}." in printed
    assert "mine rerun 1 and other rerun 1 are worse than the planned" in report(workspace, "sums")


def test_a_note_does_not_say_that_a_draft_is_a_draft(workspace):
    workspace.doubling(models=("a-model-with-a-long-name", "other"))
    printed = workspace.run("run", "--yes", "--draft").words
    assert "Why" not in printed and ": draft." not in printed
