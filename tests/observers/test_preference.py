"""Each answer against a reference model's, in both orders."""

import json
import re

import pytest
from support.endpoint import completion, failure, prompt_of
from support.private import files_holding

pytestmark = pytest.mark.slow

# By case: the reference's answer, the other model's, and that one's value.
CASES = {
    "win": ("secretly", "a much longer one", 1),
    "loss": ("a long answer", "short", 0),
    "order": ("abc", "xyz", 0.5),
    "equal": ("same", "same", 0.5),
    "blank": ("something", " ", 0),
    "unopposed": (" ", "something", 1),
    "neither": (" ", " ", 0.5),
}
SCORER = {"name": "preference", "model": "grader", "rubric": "Is it full?", "against": "old"}


@pytest.fixture
def answers(workspace, endpoint):
    """The judge likes the longer answer, and of two alike the first."""
    said = {
        (model, name): texts[at]
        for name, texts in CASES.items()
        for at, model in enumerate(("old", "mine"))
    }

    def script(request):
        if request["model"] != "grader":
            return said[request["model"], prompt_of(request)]
        found = re.findall(r"<(first|second)-\w+>\n(.*)\n", prompt_of(request))
        place, text = max(found, key=lambda each: len(each[1]))
        return json.dumps({"reason": f"Against {found[0][1]}, {text}.", "better": place})

    endpoint.script = script
    workspace.write("suites/sums/cases.csv", "id\n" + "\n".join(CASES) + "\n")
    suite = {"cases": "cases.csv", "prompt": "{{ id }}", "scorer": SCORER}
    workspace.write("suites/sums/suite.yaml", suite)
    workspace.model("grader", price={"input": 10.0, "output": 0.0})
    workspace.experiment("sums", "sums", models=("mine", "old"))
    return said


def values(workspace):
    rows = workspace.sql("select * from trials where model = 'mine' and kind = 'planned'")
    return {row["scenario_id"]: row["value"] for row in rows}


def test_a_win_rate_stands_whatever_becomes_of_the_reference(workspace, endpoint, answers):
    expected = {name: value for name, (*_, value) in CASES.items()}
    assert "grader, judging: up to 14 calls" in workspace.run("run", "--dry-run").out

    shown = workspace.run("run", "--yes").words
    assert values(workspace) == expected
    assert sum(each["model"] == "grader" for each in endpoint.requests) == 6
    mine, old = workspace.standing(), workspace.standing("old")
    assert mine["low"] < mine["score"] == old["score"] == 0.5 < mine["high"]
    assert all(each in shown for each in ("win rate against old", "(reference)", "1/3"))
    assert "with this answer second: the second is better" in workspace.run("show", "win").out

    assert "this is the reference" not in workspace.run("gate", "--threshold", "40%").text + shown
    assert "by definition a" in shown
    workspace.run("publish", "--scores-only", "--output", "scores")
    [bundle] = (workspace.root / "scores").iterdir()
    assert b'"against": "old"' in bundle.read_bytes()
    workspace.run("verify", bundle)
    answers["old", "win"] = "by far the longest answer of all"
    workspace.run("run", "--again", "To be sure", "--models", "old", "--yes")
    assert values(workspace) == expected

    workspace.run("amend", "--reason", "Private", "--withhold", "old:win")
    assert not files_holding(workspace.root, ["secretly"])
    assert values(workspace) == expected
    workspace.run("verify")


def test_the_mean_of_the_metrics_leaves_out_the_reference(workspace, answers):
    answers["mine", "loss"] = "a much, much longer answer"
    workspace.run("run", "--yes")

    metrics = json.loads((workspace.root / "data/sums/metrics.json").read_text())
    assert metrics["score"] == workspace.standing()["score"] > 0.5


def test_a_missing_reference_is_never_a_win(workspace, endpoint, answers):
    workspace.run("run", "--models", "mine", "--yes", status=3)
    assert workspace.standing()["pending"] == len(CASES)

    answers["old", "loss"], kept = failure(500), answers["old", "loss"]
    assert "grader, judging: up to 10 calls" in workspace.run("run", "--dry-run").out
    workspace.run("run", "--yes", status=3)
    assert (workspace.standing()["lost"], values(workspace)["loss"]) == (1, None)

    answers["old", "loss"] = kept
    workspace.run("run", "--yes")
    assert values(workspace)["loss"] == 0


def test_a_draft_meets_the_reference_as_it_was_asked_then(workspace, answers):
    workspace.run("run", "--draft", "--yes")
    answers["old", "win"] = "by far the longest answer of all"
    workspace.run("run", "--yes")

    assert workspace.standing(kind="unplanned")["score"] == 0.5
    assert values(workspace)["win"] == 0


def test_a_fork_counts_only_the_verdicts_that_it_will_buy(workspace, endpoint, answers):
    for name in ("mine", "old", "grader"):
        workspace.model(name, revision="1")
    workspace.edit("suites/sums/suite.yaml", "scorer:", "baselines: {terse: 'No'}\nscorer:")
    workspace.run("run", "--yes")
    workspace.run("fork", "more")
    assert "grader, judging: 0 calls" in workspace.run("run", "--dry-run").out

    workspace.edit("suites/sums/cases.csv", "win\n", "win\nnew\n")
    answers["old", "new"], answers["mine", "new"] = "one", "another"
    assert "grader, judging: up to 4 calls" in workspace.run("run", "--dry-run").out
    workspace.run("run", "--models", "old", "--yes")
    assert "judging: up to 2 calls" in workspace.run("run", "--dry-run", "--models", "mine").out
    calls = endpoint.calls
    workspace.run("run", "--yes")
    assert endpoint.calls == calls + 3


def test_the_reference_must_be_a_model_of_the_experiment(workspace, answers):
    workspace.experiment("sums", "sums", models=("mine",))
    assert "old is not one of the experiment's models" in workspace.run("run", status=2).err


def test_each_condition_meets_its_own_reference(workspace, endpoint, answers):
    def script(request):
        if request["model"] == "grader":
            return judge(request)
        is_brief = request["messages"][0]["content"] == "Be brief."
        return "middling" if request["model"] == "mine" else "x" if is_brief else "x" * 20

    judge, endpoint.script = endpoint.script, script
    conditions = {"brief": {"system": "Be brief."}, "full": {"system": "Say all."}}
    workspace.experiment("sums", "sums", ("mine", "old"), conditions=conditions, repeats=2)
    workspace.run("run", "--sample", "2", "--yes")
    workspace.run("run", "--yes")

    runs = workspace.results()["planned"]
    scores = {run["condition"]: run["score"] for run in runs if run["model"] == "mine"}
    assert scores == {"brief": 1, "full": 0}


def test_a_reference_that_lost_by_its_cap_cannot_start_afresh(workspace, answers):
    answers.update({("old", name): completion("", finish="length") for name in CASES})
    workspace.run("run", "--yes", status=None)
    assert values(workspace)["loss"] == 1

    workspace.model("old", generation={"max_tokens": 100_000})
    assert "has been set against" in workspace.run("amend", "--reason", "Room", status=2).err


def test_a_draft_meets_no_planned_run_of_another_subject(workspace, answers):
    workspace.model("old", revision="1")
    workspace.run("run", "--yes")
    workspace.model("old", revision="2")
    answers["old", "win"] = "by far the longest answer of all"
    workspace.run("run", "--draft", "--yes")

    assert workspace.standing(kind="unplanned")["score"] < workspace.standing()["score"]


@pytest.mark.parametrize("change", [{"revision": "2"}, {"name": "old-2"}])
def test_a_draft_of_one_model_meets_the_reference_that_the_files_describe(
    workspace, answers, change
):
    workspace.run("run", "--yes")
    draft = "run", "--draft", "--yes", "--models"
    workspace.run(*draft, "mine")
    workspace.model("old", **change)
    workspace.run(*draft, "mine", status=3)

    answers.update({("old-2", name): answers["old", name] for name in CASES})
    answers["old", "win"] = answers["old-2", "win"] = "by far the longest answer of all"
    workspace.run(*draft, "old")
    drafts = [each for each in workspace.results()["unplanned"] if each["model"] == "mine"]
    assert sorted(each["score"] for each in drafts) == [pytest.approx(2.5 / 7), 0.5]


def test_a_later_draft_meets_another_answer_than_the_withheld_one(workspace, answers):
    workspace.run("run", "--yes")
    workspace.run("amend", "--reason", "Private", "--withhold", "old:win")
    answers["mine", "win"], answers["old", "win"] = "another long answer", "openly"

    alone = workspace.run("run", "--draft", "--yes", "--models", "mine", status=3)
    assert "the reference's answer was withheld" in alone.words
    workspace.run("run", "--draft", "--yes")
    rows = workspace.sql("from trials where model = 'mine' and scenario_id = 'win' order by status")
    assert [each["value"] for each in rows] == [1, 1, None]
    workspace.run("verify")


def test_an_override_meets_the_reference_that_it_names_though_that_ran_before(workspace, answers):
    workspace.model("old", revision="1")
    workspace.run("run", "--yes")
    answers["old", "win"] = "by far the longest answer of all"
    workspace.run("run", "--yes", "models.old.revision=2")
    workspace.run("run", "--yes", "models.old.revision=2", "models.mine.revision=2")

    assert workspace.standing(kind="unplanned")["score"] < workspace.standing()["score"]


def test_a_reference_that_an_amendment_describes_further_is_still_met(workspace, answers):
    workspace.model("old", revision="1")
    workspace.run("run", "--yes")
    workspace.model("old", revision="1", varies=True)
    workspace.run("amend", "--reason", "It is a router")
    workspace.run("run", "--draft", "--yes", "--models", "mine")

    assert workspace.standing(kind="unplanned")["score"] == workspace.standing()["score"]


def test_an_import_meets_a_reference_that_has_more_repeats(workspace, answers):
    workspace.experiment("sums", "sums", models=("old",), repeats=2)
    rows = "".join(f"{name},the longest answer of them all\n" for name in CASES)
    workspace.write("theirs.csv", "id,output\n" + rows)
    workspace.run("import", "theirs.csv", "--model", "theirs", status=3)
    workspace.run("run", "--yes")

    assert workspace.standing("theirs", "unplanned")["score"] == 1


def test_a_paper_says_that_a_score_is_a_win_rate(workspace, answers):
    workspace.run("run", "--yes")
    assert "win rate against old" in workspace.run("export", "latex").out
    workspace.run("export", "figure")
    assert "win rate against old" in (workspace.root / "leaderboard.svg").read_text()


def test_an_import_meets_the_reference_under_the_first_condition_or_its_own(workspace, answers):
    conditions = {"terse": {"system": "Be terse."}, "full": {"system": "Be full."}}
    workspace.experiment("sums", "sums", models=("old",), conditions=conditions)
    usual = workspace.endpoint.script
    workspace.endpoint.script = lambda request: (
        "long " * 9 if request["messages"][0]["content"] == "Be full." else usual(request)
    )
    workspace.write("theirs.csv", "id,output\n" + "".join(f"{x},{'a' * 20}\n" for x in CASES))
    workspace.run("import", "theirs.csv", "--model", "bare", status=3)
    workspace.run("import", "theirs.csv", "--model", "named", "--condition", "terse", status=3)
    workspace.run("run", "--yes")

    assert [workspace.standing(x, "unplanned")["score"] for x in ("bare", "named")] == [0, 1]
