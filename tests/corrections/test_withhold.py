import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

import pyarrow.compute as pc
import pytest
from support.endpoint import failure
from support.private import files_holding
from support.workspace import Workspace, double, number_in

from benchlock.store.records import RECORDS

SECRET = "leaked-7f3a9c1e5b"
WITHHOLD = ("amend", "--reason", "it leaks", "--withhold")


def places(workspace):
    return files_holding(workspace.root, [SECRET])


@pytest.fixture
def leaky(workspace, endpoint):
    workspace.doubling()
    endpoint.script = lambda request: (
        (SECRET + " ") * 500 if number_in(request) == 2 else double(request)
    )
    workspace.run("grant", "--calls", "5")
    # While another connection is open, the write-ahead log stays, with all that it was given.
    with closing(sqlite3.connect(workspace.root / ".benchlock/ledger.sqlite")) as other:
        other.execute("SELECT * FROM meta").fetchall()
        workspace.run("run")
        assert ".benchlock/ledger.sqlite-wal" in places(workspace)
        yield workspace


def test_the_bodies_go_and_the_hashes_and_verdict_stay(leaky, endpoint):
    before = leaky.standing()
    outcome = leaky.run(*WITHHOLD, "mine:2")
    assert places(leaky) == []
    assert "git history still has it" in outcome.err
    assert "1 trial(s) are withheld" in outcome.out
    for key in ("score", "verdicts", "segments", "spend"):
        assert leaky.standing()[key] == before[key]
    assert leaky.standing()["findings"]["failed_checks"] == before["findings"]["failed_checks"]
    assert leaky.sql("SELECT scenario_id FROM calls WHERE request IS NULL") == [
        {"scenario_id": "2"}
    ]
    assert "is withheld" in leaky.run("pin", "mine", "2", "--verdict", "fail", status=2).err
    leaky.run("run", "--yes")
    leaky.run("verify")
    assert endpoint.calls == 5


def test_it_says_once_where_the_same_answer_stays(workspace):
    workspace.doubling(size=1, repeats=3)
    workspace.run("run", "--yes")
    said = workspace.run(*WITHHOLD, "mine:1:0", "--withhold", "mine:1:1").err
    assert said.count("The same answer to 1 stays in mine") == 1


def test_the_same_command_finishes_what_was_cut_short(leaky):
    for step in ("scrubbing.write_file", "scrubbing._scrub_copy", "sqlite.SqliteDatabase.purge"):
        with patch(f"benchlock.ledger.{step}", side_effect=SystemExit(137)):
            leaky.run(*WITHHOLD, "mine:2", status=137)
    leaky.run(*WITHHOLD, "mine:2")
    assert places(leaky) == []
    assert len(leaky.results()["plan"]["amendments"]) == 1
    leaky.run("verify")


def test_no_other_copy_brings_the_body_back(leaky, endpoint, tmp_path):
    clone = Workspace(shutil.copytree(leaky.root, tmp_path / "clone"), endpoint)
    [segment] = leaky.root.glob("data/sums/runs/planned/*/*.parquet")
    old = segment.read_bytes()
    leaky.run(*WITHHOLD, f"{leaky.standing()['run_id'][-6:]}:2:0")

    # A clone whose ledger has the body gets the amendment, and loses its own segment.
    shutil.copytree(leaky.root / "data/sums/amendments", clone.root / "data/sums/amendments")
    shutil.rmtree(clone.root / "data/sums/runs")
    clone.run("run")
    assert places(clone) == []

    segment.write_bytes(old)
    assert "still holds a withheld body" in leaky.run("verify", status=1).out
    shutil.rmtree(leaky.root / "data/sums/amendments")
    leaky.run("run")
    assert places(leaky) == []


def test_each_version_keeps_its_verdict_on_a_withheld_trial(mislabelled):
    mislabelled.run("amend", "--reason", "twice two is four")
    mislabelled.edit("suites/sums/cases.csv", "2,4\n3,6", "2,9\n3,9")
    mislabelled.run(*WITHHOLD, "mine:2")
    mislabelled.run("amend", "--reason", "other labels")
    now = mislabelled.standing()
    assert [each["passed"] for each in (*now["findings"]["earlier"], now)] == [4, 5, 4]
    mislabelled.run("verify")


def test_a_lost_trial_can_be_withheld_and_is_still_retried(workspace, endpoint):
    workspace.doubling(1, execution={"max_attempts": 2})
    lost = failure(500)
    lost.body["debug"] = SECRET
    endpoint.script = lambda request: lost
    workspace.run("run", "--yes", status=3)
    workspace.run(*WITHHOLD, "mine:1")
    assert places(workspace) == []
    endpoint.script = double
    workspace.run("run", "--yes")
    assert workspace.sql("SELECT text, passed FROM trials WHERE model = 'mine'") == [
        {"text": "2", "passed": True}
    ]
    workspace.run("verify")


def test_a_trial_must_be_named_exactly(workspace):
    workspace.doubling(1, repeats=2, conditions={"plain": {}, "kind": {"system": "Please."}})
    workspace.run("run", "--yes")
    for reference, words in [
        ("mine", "RUN:SCENARIO"),
        ("theirs:1", "no run is called 'theirs'"),
        ("mine:1:0", "any of 2 runs"),
        ("mine/kind:9", "no scenario '9'"),
        ("mine/kind:1", "from 0 to 1"),
        ("mine/kind:1:2", "from 0 to 1"),
    ]:
        assert words in workspace.run(*WITHHOLD, reference, status=2).err
    workspace.run(*WITHHOLD, "mine/kind:1:1")
    assert workspace.sql("SELECT condition, repeat FROM calls WHERE response IS NULL") == [
        {"condition": "kind", "repeat": 1}
    ]


def test_error_messages_go_too_and_the_rest_of_their_segment_is_still_checked(workspace, endpoint):
    workspace.doubling()
    said = {2: SECRET, 3: SECRET, 4: "harmless"}
    endpoint.script = lambda request: (
        failure(400, message=said[number])
        if (number := number_in(request)) in said
        else double(request)
    )
    workspace.run("run", "--yes", "execution.concurrency=1", status=3)
    workspace.run("view", "--no-open")
    assert {"results.json", "report.md", "trials-0.js"} <= {
        Path(each).name for each in places(workspace)
    }

    for scenario in "23":
        workspace.run(*WITHHOLD, f"mine:{scenario}")
        workspace.run("verify")
    workspace.run("view", "--no-open")
    assert places(workspace) == []
    [segment] = (workspace.root / "data/sums/runs/planned").glob("*/*.parquet")
    segment.unlink()
    workspace.run("amend", "--reason", "again", "--withhold", "mine:2")
    assert places(workspace) == [] and len(workspace.results()["plan"]["amendments"]) == 2
    workspace.run("publish")
    workspace.run("verify", *workspace.root.glob("bundles/*.zip"), "--rebuild")

    table = RECORDS.read(segment)
    edited = pc.replace_substring(table["message"], "harmless", "edited")
    assert edited != table["message"]
    place = table.column_names.index("message")
    segment.write_bytes(RECORDS.encode(table.set_column(place, "message", edited)))
    assert "does not match its hash" in workspace.run("verify", status=1).out


def test_a_pin_goes_with_its_reply(leaky):
    for scenario, verdict in (("1", "pass"), ("2", "fail")):
        leaky.run("pin", "mine", scenario, "--verdict", verdict)
    leaky.run(*WITHHOLD, "mine:2")
    assert places(leaky) == []
    assert '"scenario_id": "1"' in (leaky.root / "suites/sums/pins.json").read_text()


def test_a_drafts_reply_is_withheld_with_no_planned_call(workspace, endpoint):
    workspace.doubling()
    endpoint.script = lambda request: SECRET if number_in(request) == 2 else double(request)
    workspace.run("run", "--draft", "--yes")
    assert "freeze experiment=sums`" in workspace.run(*WITHHOLD, "mine:2", status=2).err

    workspace.run("freeze")
    workspace.run(*WITHHOLD, "mine:2")
    assert (places(workspace), workspace.standing(kind="unplanned")["passed"]) == ([], 4)
    workspace.run("verify")

    endpoint.script = double
    workspace.run("run", "--yes")
    workspace.run("verify")
    assert (workspace.standing()["passed"], endpoint.calls) == (5, 10)
