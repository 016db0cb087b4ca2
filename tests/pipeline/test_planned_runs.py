"""Planned runs stay apart from every other, and are bought once."""

import shutil

import pytest
from support.endpoint import failure
from support.workspace import Workspace, double, number_in


def right_up_to(limit):
    return lambda request: double(request) if number_in(request) <= limit else "no idea"


def test_a_better_repeat_never_replaces_the_planned_score(workspace, endpoint):
    workspace.doubling(24)
    endpoint.script = right_up_to(16)
    workspace.run("run", "--yes")
    endpoint.script = right_up_to(18)
    printed = workspace.run("run", "--yes", "--again", "a second look").out

    assert workspace.standing()["passed"] == 16
    assert workspace.standing(kind="unplanned")["passed"] == 18
    spend = workspace.results()["spend"]
    assert [spend[kind]["calls"] for kind in ("planned", "unplanned", "total")] == [24, 24, 48]
    assert spend["total"]["cost_usd"] == pytest.approx(48 * 140e-6)
    assert printed.index("16/24") < printed.index("Unplanned runs") < printed.index("18/24")
    assert "a second look" in printed

    workspace.run("run", "--yes")
    assert endpoint.calls == 48
    workspace.run("verify")


@pytest.mark.parametrize(
    ("arguments", "why", "calls"),
    [
        (["--draft"], "draft", 5),
        (["--filter", "2,4"], "filtered", 2),
        (["generation.temperature=0.7"], "override", 5),
        (["repeats=2"], "override", 10),
    ],
)
def test_other_runs_are_unplanned_and_never_become_planned(
    workspace, endpoint, arguments, why, calls
):
    workspace.doubling()
    workspace.run("run", "--yes", *arguments)
    assert workspace.standing(kind="unplanned")["why_unplanned"] == why
    assert endpoint.calls == calls

    printed = workspace.run("run", "--yes").out
    assert endpoint.calls == calls + 5
    assert workspace.standing()["passed"] == 5
    assert "run 1 time before the freeze" in printed


def test_a_draft_freezes_nothing_and_keeps_its_own_labels(workspace):
    workspace.doubling()
    workspace.run("run", "--yes", "--draft")
    assert not (workspace.root / "data/sums/plan.json").exists()

    workspace.edit("suites/sums/cases.csv", "1,2", "1,3")
    workspace.run("run", "--yes")
    assert workspace.standing()["passed"] == 4
    assert workspace.standing(kind="unplanned")["passed"] == 5


def test_development_cases_never_count(workspace):
    workspace.doubling()
    workspace.write("suites/sums/dev.csv", "number,answer\n50,100\n")
    workspace.edit("suites/sums/suite.yaml", "scorer", "dev_cases: dev.csv\nscorer")
    workspace.run("run", "--yes", "--dev")
    workspace.run("run", "--yes")
    assert workspace.standing(kind="unplanned")["trials"] == 1
    assert workspace.results()["plan"]["runs_before_freeze"] == 0


def test_naming_a_planned_model_continues_its_planned_run(workspace, endpoint):
    workspace.doubling(models=["one", "two"])
    workspace.model("other")
    workspace.run("run", "--yes", "--models", "one")
    assert workspace.standing("two")["status"] == "incomplete"

    workspace.run("run", "--yes", "models=[two,other]")
    assert endpoint.calls == 15
    assert workspace.standing("two")["status"] == "scored"
    assert workspace.standing("other", "unplanned")["why_unplanned"] == "override"


def test_baselines_need_no_allowance_and_no_file(workspace, endpoint):
    workspace.doubling()
    workspace.run("run", "--models", "oracle")
    assert workspace.standing("oracle")["score"] == 1
    assert endpoint.calls == 0


def test_no_reply_is_shared_between_models_or_repeats(workspace, endpoint):
    workspace.model("twin", name="mine")
    workspace.doubling(2, models=["mine", "twin"], repeats=3)
    workspace.run("run", "--yes")
    assert endpoint.calls == 12


def test_again_resumes_its_own_unfinished_run_first(workspace, endpoint):
    workspace.doubling()
    workspace.run("grant", "--calls", 7)
    workspace.run("run")
    workspace.run("run", "--again", "noise", status=3)
    workspace.run("grant", "--calls", 100)
    workspace.run("run", "--again", "noise")
    assert (endpoint.calls, len(workspace.results()["unplanned"])) == (10, 1)

    workspace.run("run", "--again", "noise")
    assert (endpoint.calls, len(workspace.results()["unplanned"])) == (15, 2)


@pytest.mark.slow
def test_a_changed_models_draft_is_its_latest_and_another_is_still_resumed(workspace, endpoint):
    def draft(revision, calls=100, status=0):
        workspace.model("mine", revision=revision)
        workspace.run("grant", "--calls", endpoint.calls + calls)
        workspace.run("run", "--draft", status=status)
        return workspace.results()["unplanned"]

    def count(runs, model):
        return sum(run["model"] == model for run in runs)

    workspace.doubling(models=["mine", "rival"])
    draft("r1")
    assert count(draft("r2"), "rival") == 2
    workspace.run("gate", "--threshold", "0")

    before = draft("r2", calls=2, status=3)
    asked = endpoint.calls
    after = draft("r3")
    assert (count(after, "rival"), endpoint.calls) == (count(before, "rival"), asked + 3 + 5)
    workspace.run("gate", "--threshold", "0")

    draft("r4", calls=2, status=3)
    draft("r3")
    draft("r4")
    workspace.run("gate", "--threshold", "0")


def test_of_two_merged_planned_runs_the_earlier_stands(workspace, endpoint, tmp_path):
    workspace.doubling()
    clone = Workspace(shutil.copytree(workspace.root, tmp_path / "clone"), endpoint)
    endpoint.script = right_up_to(1)
    workspace.run("run", "--yes")
    endpoint.script = double
    clone.run("run", "--yes")

    shutil.copytree(
        workspace.root / "data/sums/runs", clone.root / "data/sums/runs", dirs_exist_ok=True
    )
    clone.run("run")
    assert clone.standing()["passed"] == 1
    assert clone.standing(kind="unplanned")["why_unplanned"] == "a second planned run"


def test_only_the_lost_trial_is_called_again(workspace, endpoint):
    workspace.doubling(max_lost=1, execution={"max_attempts": 1})
    answer = right_up_to(3)
    endpoint.script = lambda request: failure(500) if number_in(request) == 5 else answer(request)
    workspace.run("run", "--yes")
    endpoint.script = double
    workspace.run("run", "--yes")

    assert endpoint.calls == 6
    assert (workspace.standing()["passed"], workspace.standing()["lost"]) == (4, 0)


def test_raw_files_are_only_ever_added(workspace, endpoint):
    workspace.doubling()
    workspace.run("grant", "--calls", 2)
    workspace.run("run", status=3)
    before = {path: path.read_bytes() for path in workspace.root.glob("data/sums/runs/*/*/*")}
    workspace.run("grant", "--calls", 5)
    workspace.run("run")
    assert len(before) == 2
    assert {path: path.read_bytes() for path in before} == before


@pytest.mark.parametrize(
    ("override", "reason"),
    [("repeats=2", "repeats changed from 1 to 2"), ("suite=retry-budget", "other scenarios")],
)
def test_the_report_says_what_an_override_changed(workspace, endpoint, override, reason):
    workspace.doubling()
    endpoint.script = lambda request: "2"
    workspace.run("run", override, "--yes")
    assert workspace.standing(kind="unplanned")["reason"] == reason


def test_a_repeat_before_the_planned_run_is_warned_of(workspace):
    workspace.doubling()
    assert "has not begun" in workspace.run("run", "--again", "early", "--yes").err
    workspace.run("run", "--yes")
    assert "has not begun" not in workspace.run("run", "--again", "late", "--yes").err


def test_a_baseline_that_is_asked_for_on_other_scenarios_is_run_on_them(workspace, endpoint):
    workspace.doubling()
    query = "SELECT kind, passed FROM leaderboard WHERE model = 'oracle' ORDER BY ALL"
    workspace.run("run", "--draft", "models=[oracle]")
    assert workspace.sql(query) == [{"kind": "unplanned", "passed": 5}]
    for _ in range(2):
        workspace.run("run", "suite=retry-budget", "models=[oracle]")
    rows = [tuple(row.values()) for row in workspace.sql(query)]
    assert rows == [("planned", 5), ("unplanned", 5), ("unplanned", 24)]
    workspace.run("verify")
    assert endpoint.calls == 0
