"""Frozen before called: drift is refused by name, and what changes no request is free."""

import pyarrow.parquet as pq
import pytest
from support.workspace import double

CASES, SUITE = "suites/sums/cases.csv", "suites/sums/suite.yaml"
EXPERIMENT, MODEL = "conf/experiment/sums.yaml", "conf/models/mine.yaml"
SCORER = "def score(answer, scenario):\n    return answer in scenario.target\n"


@pytest.fixture
def bound(workspace):
    workspace.doubling(3, repeats=1, max_lost=0, generation={"max_tokens": 50, "temperature": 0})
    workspace.write("suites/sums/scorer.py", SCORER)
    workspace.edit(SUITE, "exact", "scorer.py:score")
    workspace.run("run", "--yes")
    return workspace


@pytest.mark.parametrize(
    ("file", "old", "new", "named", "remedy"),
    [
        (CASES, "3,6\n", "3,6\n4,8\n", "scenario 4 added", "fork"),
        (CASES, "2,4", "7,4", "the prompt of scenario 2", "fork"),
        (SUITE, "Double", "Twice", "the prompt of scenario 1, 2, 3", "fork"),
        (CASES, "2,4", "2,5", "the label of scenario 2", "amend"),
        ("suites/sums/scorer.py", "answer in", "answer.strip() in", "code in scorer.py", "amend"),
        (
            EXPERIMENT,
            "max_tokens: 50",
            "max_tokens: 60",
            "max_tokens changed from 50 to 60",
            "fork",
        ),
        (EXPERIMENT, "repeats: 1", "repeats: 2", "repeats changed from 1 to 2", "fork"),
        (EXPERIMENT, "max_lost: 0", "max_lost: 1", "max_lost changed from 0 to 1", "amend"),
        (MODEL, "name: mine", "name: better", "models.mine.name changed", "fork"),
    ],
)
def test_drift_is_refused_with_what_changed(bound, endpoint, file, old, new, named, remedy):
    bound.edit(file, old, new)
    refusal = bound.run("run", "--yes", status=2).err
    assert named in refusal
    assert f"benchlock {remedy}" in refusal
    assert endpoint.calls == 3
    assert named in bound.run("verify", status=1).out


def test_concurrency_keys_prices_key_order_and_line_ends_change_no_hash(bound, endpoint):
    before = bound.results()["plan"]["hash"]
    bound.model("mine", api_key_env="OTHER_KEY", price={"output": 9, "input": 9}, concurrency=1)
    settings = {"generation": {"temperature": 0.0, "max_tokens": 50}, "max_lost": 0, "repeats": 1}
    bound.experiment("sums", "sums", execution={"concurrency": 2, "timeout_s": 5}, **settings)
    for path in (bound.root / "suites/sums").iterdir():
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    bound.run("run")
    assert (bound.results()["plan"]["hash"], endpoint.calls) == (before, 3)


def test_another_parquet_writer_changes_no_hash(bound):
    for path in bound.root.glob("data/sums/[rs]*/**/*.parquet"):
        pq.write_table(pq.read_table(path), path, compression="snappy")
    bound.run("verify")


def test_a_plan_can_be_refrozen_until_its_first_planned_call(workspace, endpoint):
    workspace.doubling()
    workspace.run("run", status=2, typed="n\n")
    first = (workspace.root / "data/sums/plan.json").read_text()
    workspace.edit(CASES, "5,10\n", "")
    workspace.run("run", "--yes")
    assert (workspace.root / "data/sums/plan.json").read_text() != first
    assert endpoint.calls == 4


def test_the_plan_is_on_disk_before_the_first_call(workspace, endpoint):
    workspace.doubling()
    plan = workspace.root / "data/sums/plan.json"
    endpoint.script = lambda request: double(request) if plan.exists() else "too early"
    workspace.run("run", "--yes")
    assert workspace.standing()["passed"] == 5


def test_a_suite_whose_oracle_fails_is_never_frozen(workspace, endpoint):
    workspace.doubling()
    workspace.write(
        "suites/sums/scorer.py", SCORER.replace("return", "return scenario.id != '2' and")
    )
    workspace.edit(SUITE, "exact", "scorer.py:score")
    assert "the oracle fails 2" in workspace.run("run", "--yes", status=2).err
    assert "the oracle fails 2" in workspace.run("check", status=1).out
    assert endpoint.calls == 0
    assert not (workspace.root / "data/sums/plan.json").exists()


def test_check_fails_a_scorer_that_accepts_a_known_wrong_answer(workspace):
    workspace.doubling()
    workspace.edit(SUITE, "scorer: exact", "scorer: contains\nwrong_answers: {all: 2 4 6 8 10}")
    assert "the wrong answer all passes" in workspace.run("check", status=1).out


def test_a_renamed_experiment_is_told_its_old_name(workspace):
    workspace.doubling(1)
    workspace.run("run", "--yes")
    workspace.experiment("totals", "sums")
    (workspace.root / "data/sums").rename(workspace.root / "data/totals")
    assert 'name changed from "sums" to "totals"' in workspace.run("run", status=2).err
    workspace.run("amend", "--reason", "Renamed")
    workspace.run("run")
    workspace.run("verify")
