"""A run is derived once, and what is reused is what deriving everything again would give."""

import json
import shutil
from unittest.mock import patch

import pytest
from support.endpoint import completion, failure
from support.workspace import double, number_in

from benchlock import stages
from benchlock.scorers import guarded
from benchlock.scorers.matching import Matcher
from benchlock.scorers.textual import Exact
from benchlock.store import parquet, stamps
from benchlock.store.store import Store

SCORER = """
import os
from benchlock import Check, Verdict

def score(answer, scenario):
    with open(os.environ["SCORED"], "a") as log:
        print(scenario.id, file=log)
    if os.path.exists(os.environ["SCORED"] + ".broken"):
        raise ImportError("a library is missing")
    right = int(answer) == 2 * int(scenario.id)
    return Verdict([Check("right", right), Check("not zero", answer != "0")], {"size": 1 / 3})
"""


@pytest.fixture
def scored(workspace, tmp_path, monkeypatch):
    """Gives how many trials were scored since it was last asked. The planned run is made."""
    log = tmp_path / "scored"
    monkeypatch.setenv("BENCHLOCK_TRUST_SUITE", "1")
    monkeypatch.setenv("SCORED", str(log))
    workspace.doubling(size=4)
    workspace.write("suites/sums/scoring.py", SCORER)
    workspace.edit("suites/sums/suite.yaml", "exact", "scoring.py:score")

    def count():
        lines = log.read_text().splitlines()
        log.write_text("")
        return len(lines)

    workspace.run("run", "--yes")
    count()
    return count


def outputs(workspace):
    folder = workspace.root / "data/sums"
    return {
        path.relative_to(folder): path.read_bytes()
        for path in folder.rglob("[!.]*")
        if path.is_file()
    }


def test_one_more_run_scores_only_itself_and_verify_scores_all(workspace, scored):
    workspace.run("run", "--yes", "--again", "once more")
    assert scored() == 4
    workspace.run("verify")
    assert scored() == 4 * 3  # two runs, and the oracle


def test_with_nothing_to_call_no_segment_is_read_and_no_file_written(
    workspace, scored, monkeypatch
):
    page = workspace.root / "data/sums/report.md"
    written = page.stat().st_ino
    monkeypatch.delattr(Store, "segment")
    assert "4/4" in workspace.run("run").out
    assert (scored(), page.stat().st_ino) == (0, written)


@pytest.mark.parametrize("name", ["report.md", "results.json", "derived/site/data/grid.js"])
def test_an_edited_report_is_written_again(workspace, scored, name):
    before = outputs(workspace)
    workspace.write(f"data/sums/{name}", "edited")
    workspace.run("run")
    assert (outputs(workspace), scored()) == (before, 0)


def test_a_segment_that_is_altered_later_is_noticed(workspace, scored):
    [segment] = workspace.root.glob("data/sums/runs/planned/*/*.parquet")
    segment.write_bytes(segment.read_bytes()[::-1])
    assert "was altered" in workspace.run("run", status=2).err


def test_commands_and_dvc_derive_each_run_once_between_them(workspace, scored):
    def tables():
        return [path.stat() for path in workspace.root.glob("data/sums/derived/*.parquet")]

    workspace.under_dvc()
    before = [(each.st_ino, each.st_mtime_ns) for each in tables()]
    assert "Running stage 'score'" in workspace.shell("dvc", "repro").out
    workspace.run("run")
    assert (scored(), [(each.st_ino, each.st_mtime_ns) for each in tables()]) == (0, before)


def test_the_stages_derive_only_a_run_that_is_new_to_them(workspace, scored, monkeypatch):
    with patch("benchlock.pipeline.run.rebuild", side_effect=SystemExit(1)):
        workspace.run("run", "--yes", "--again", "once more", status=1)
    monkeypatch.chdir(workspace.root)
    for name in ("generate", "freeze", "call", "parse", "score", "report"):
        getattr(stages, name)()
    assert (scored(), workspace.standing(kind="unplanned")["passed"]) == (4, 4)
    workspace.run("run")
    assert scored() == 0


def test_an_upgrade_scores_everything_again(workspace, scored, monkeypatch):
    monkeypatch.setattr(stamps, "code_state", lambda: "another release")
    workspace.run("run")
    assert scored() == 4 * 2


def test_a_run_that_the_scorer_failed_on_is_tried_again(workspace, scored, tmp_path):
    (broken := tmp_path / "scored.broken").touch()
    workspace.run("run", "--yes", "--again", "once more", status=3)
    broken.unlink()
    scored()
    workspace.run("run")
    assert (scored(), workspace.standing(kind="unplanned")["passed"]) == (4, 4)


def test_reuse_gives_the_same_bytes_as_a_rebuild_from_nothing(workspace, scored, monkeypatch):
    """The first run is continued last, so new rows fall before, between and after kept ones."""
    monkeypatch.setattr(parquet, "CHUNK_ROWS", 7)

    def script(wrong, lost=None):
        def reply(request):
            number = number_in(request)
            return failure(500) if number == lost else "0" if number in wrong else double(request)

        workspace.endpoint.script = reply

    script([1], lost=2)
    workspace.run("run", "--yes", "repeats=2", "execution.max_attempts=1", status=3)
    for wrong in ([1, 2, 3], [], [4]):
        script(wrong)
        workspace.run("run", "--yes", "--again", "once more")
    workspace.run("run", "--yes", "repeats=2")
    printed, reused = workspace.run("run", "--details").out, outputs(workspace)
    assert len(workspace.results()["unplanned_comparisons"]) == 6

    shutil.rmtree(workspace.root / "data/sums/derived")
    assert workspace.run("run", "--details").out == printed
    assert outputs(workspace) == reused


def test_equal_answers_to_equal_targets_are_judged_once_and_as_they_would_be_singly(
    workspace, monkeypatch
):
    monkeypatch.setattr(parquet, "CHUNK_ROWS", 17)
    replies = ["0", "1", "```\n1\n```", completion(None), completion("0", "length"), failure(500)]
    replies.append(completion("1 and", "length"))
    workspace.doubling(repeats=2, max_lost="50%", execution={"max_attempts": 1})
    workspace.endpoint.script = lambda request: replies[number_in(request) % len(replies)]
    rows = "".join(f"{number},{number % 2}\n" for number in range(30))
    workspace.write("suites/sums/cases.csv", "number,answer\n" + rows)
    workspace.edit("suites/sums/suite.yaml", "scorer:", "diagnostics: {bare: strip_fence}\nscorer:")
    workspace.run("run", "--yes")
    workspace.edit("suites/sums/cases.csv", "\n14,0", "\n14,1")
    workspace.run("amend", "--reason", "A wrong label")

    def derive():
        shutil.rmtree(workspace.root / "data/sums/derived")
        with patch.object(Exact, "score", autospec=True, side_effect=Exact.score) as score:
            workspace.sql("FROM trials")
        return score.call_count, outputs(workspace)

    few, shared = derive()
    monkeypatch.setattr(guarded, "reads_only_target", lambda scorer: False)
    many, singly = derive()
    assert shared == singly
    assert 0 < few < many


@pytest.mark.slow
@pytest.mark.parametrize("scorer", ["{name: exact, ignore_case: true}", "contains"])
def test_answers_matched_as_a_column_get_the_rows_that_they_would_singly(
    workspace, monkeypatch, scorer
):
    monkeypatch.setattr(parquet, "CHUNK_ROWS", 17)
    replies = ["1", " 2\n", "It is 1.", "", "É 3", "e\u0301 3", "1 " * 150, "\ud800 1"]
    replies += [failure(500)]
    replies += [completion(None), completion("1", "length"), completion("1", "content_filter")]
    targets = [1, ["2", "1"], "é 3", "1.0", [str(n) for n in range(99)]]
    cases = [{"number": n, "answer": targets[n % len(targets)]} for n in range(60)]
    workspace.doubling(repeats=2, max_lost="50%", execution={"max_attempts": 1})
    workspace.endpoint.script = lambda request: replies[number_in(request) % len(replies)]
    workspace.write("suites/sums/cases.jsonl", "\n".join(map(json.dumps, cases)))
    suite = "cases: cases.jsonl\nprompt: 'Double {{ number }}'\ntarget: answer\n"
    workspace.write("suites/sums/suite.yaml", f"{suite}scorer: {scorer}\n")
    with patch.object(Matcher, "checks", autospec=True, side_effect=Matcher.checks) as checks:
        workspace.run("run", "--yes")
    matched = outputs(workspace)
    assert checks.called

    shutil.rmtree(workspace.root / "data/sums/derived")
    monkeypatch.setattr(guarded, "reads_only_target", lambda scorer: False)
    workspace.run("run")
    assert outputs(workspace) == matched


def test_a_scorer_that_reads_the_question_is_given_it_for_each_trial(workspace):
    workspace.doubling(size=2)
    workspace.write("suites/sums/cases.csv", "first,second,answer\nRome,Oslo,A\nOslo,Rome,A\n")
    suite = {"cases": "cases.csv", "prompt": "Which?\nA. {{ first }}\nB. {{ second }}"}
    workspace.write(
        "suites/sums/suite.yaml", suite | {"target": "answer", "scorer": "multiple_choice"}
    )
    workspace.endpoint.script = lambda request: "A. Rome"
    workspace.run("run", "--yes")
    rows = workspace.sql("SELECT passed FROM trials WHERE model = 'mine' ORDER BY scenario_id")
    assert rows == [{"passed": True}, {"passed": False}]
