"""A person labels a blind sample, and the report measures the judge and corrects its scores."""

import csv
import io
import json
import re
import shutil
from unittest.mock import patch

import pytest
from support.endpoint import prompt_of

pytestmark = pytest.mark.slow

SUITE = "suites/sums/suite.yaml"
JUDGE = {"name": "judge", "model": "grader", "rubric": "Is it good?"}


def answer(request):
    """Each model is good on the even ones of 40 cases. `mine` flatters on half of the rest."""
    number = int(prompt_of(request).split()[-1])
    is_mine = request["model"] == "mine"
    kind = "good" if number % 2 == 0 else "flattering" if is_mine and number % 4 == 1 else "bad"
    return f"={kind} {number}{'.' if is_mine else '!'}"


def lenient(request):
    passed = "=bad" not in prompt_of(request) and "=" in prompt_of(request)
    return json.dumps(
        {"reason": "Seen.", "pass": passed, "grade": 5 if passed else 1, "score": 0.8}
    )


@pytest.fixture
def judged(workspace, endpoint):
    """Runs two models under these keys of a suite."""

    def run(cases=40, status=0, **keys):
        rows = "".join(f"q{number},{number},=good\n" for number in range(cases))
        workspace.write("suites/sums/cases.csv", "id,number,best\n" + rows)
        suite = {"cases": "cases.csv", "prompt": "Case {{ number }}", "target": "best"}
        workspace.write(SUITE, suite | {"scorer": JUDGE} | keys)
        workspace.model("grader")
        workspace.experiment("sums", "sums", models=("mine", "rival"))
        endpoint.script = lambda request: (
            lenient if request["model"].startswith("grader") else answer
        )(request)
        workspace.run("run", "--yes", status=status)

    return run


def sheet(workspace, *options):
    (path := workspace.root / "out.csv").unlink(missing_ok=True)
    workspace.run("label", "--out", path, *options)
    return list(csv.DictReader(io.StringIO(path.read_text("utf-8-sig"))))


def rightly(row, passed="p", failed="f"):
    return passed if "good" in row["answer"] else failed


def type_in(workspace, keys, *options, by="Ann", status=0):
    return workspace.run("label", "--by", by, *options, typed="\n".join(keys), status=status)


def hand_in(workspace, rows, by="Ann", status=0):
    workspace.write("in.csv", "Label;ID\n" + "".join(f"{said};{name}\n" for name, said in rows))
    return workspace.run("label", "--from", "in.csv", "--by", by, status=status)


def lines(workspace):
    results = workspace.results()
    models = {run["run_id"]: run["model"] for run in results["planned"]}
    return {models[run["run_id"]]: run for run in results["labels"]["runs"]}


def test_a_blind_sample_is_resumed_extended_and_corrects_the_scores(workspace, judged, endpoint):
    judged()
    rows, calls = sheet(workspace, "--sample", 80), endpoint.calls
    assert sheet(workspace) == rows[:50]
    assert all(row["answer"].startswith("'=") for row in rows)
    assert {row["answer"][-1] for row in rows[::2]} == {".", "!"}
    keys = list(map(rightly, rows))

    wrong = {"p": "f", "f": "p"}
    shown = type_in(workspace, [keys[0], wrong[keys[1]], "u", keys[1], wrong[keys[2]], "q"]).text
    assert not re.search("mine|rival|Seen|udge", shown + str(rows))
    assert "You have labelled 3 of 50" in shown
    assert "none of the keys" in type_in(workspace, ["u", *keys[2:9], "x", "p"], status=2).err
    assert "10 of 50" in type_in(workspace, keys[9:50]).out
    assert lines(workspace)["mine"]["labelled"] == 25
    shown = type_in(workspace, keys[50:], "--sample", 80).words

    mine, rival = lines(workspace)["mine"], lines(workspace)["rival"]
    assert workspace.standing()["score"] == mine["corrected"]["judged"] == 0.75
    assert mine["corrected"]["value"] == rival["corrected"]["value"] == 0.5
    assert [(run["false_passes"]["count"], run["false_passes"]["of"]) for run in (mine, rival)] == [
        (10, 20),
        (0, 20),
    ]
    [gap] = workspace.results()["labels"]["gaps"]
    assert (gap["judged"], gap["value"], gap["labels_to_halve"]) == (0.25, 0, None)
    assert "mine q1 pass fail (Ann)" in shown
    assert "## Disagreements with the judge" in (workspace.root / "data/sums/report.md").read_text()
    assert workspace.sql(
        "select model, labelled_by, count(*) n from labels where value <> judge_value group by all"
    ) == [{"model": "mine", "labelled_by": "Ann", "n": 10}]
    assert endpoint.calls == calls


def test_a_spreadsheet_comes_back_whole_or_not_at_all_and_cannot_be_picked_over(workspace, judged):
    judged()
    rows = sheet(workspace, "--sample", 80)
    first, second = rows[0]["id"], rows[1]["id"]
    faulty = [(first, "yes"), (second, "maybe"), ("id-0", "no"), (first, "no")]
    refusal = hand_in(workspace, faulty, status=2).err
    assert re.findall(r"^in.csv line (\d)", refusal, re.M) == ["3", "4", "5"]
    assert not workspace.sql("from labels")
    assert "exists" in workspace.run("label", "--out", "in.csv", status=2).err

    # Whoever passes over the hard ones hides just the judge's errors.
    easy = [row for row in rows if "flattering" not in row["answer"]]
    hand_in(workspace, sorted((row["id"], rightly(row, "TRUE", " No")) for row in easy))
    mine = lines(workspace)["mine"]
    assert mine["skipped"] > 0 == mine["false_passes"]["count"]
    assert mine["corrected"]["low"] < 0.5

    hand_in(workspace, [(row["id"], rightly(row, 1, 0)) for row in rows])
    assert "by Bo" in hand_in(workspace, [(row["id"], "pass") for row in rows], by="Bo").out
    with patch("benchlock.cli.label.user_name", return_value="Ann"):
        assert "labels that Ann gave" in workspace.run("label", "--from", "in.csv", status=2).err
    assert lines(workspace)["mine"]["corrected"]["value"] == 0.75
    assert "differed on 40 of the 80" in (workspace.root / "data/sums/report.md").read_text()


def test_agreement_corrects_nothing_where_the_judges_score_meets_a_threshold(workspace, judged):
    rubric = {"type": "llm-rubric", "value": "Is it good?"}
    asserted = {"type": "assert-set", "threshold": 0.9, "assert": [rubric]}
    scorer = {"name": "assertions", "judge": "grader"}
    judged(cases=12, target=None, scorer=scorer, **{"assert": [asserted]})
    hand_in(workspace, [(row["id"], "bad" not in row["answer"]) for row in sheet(workspace)])

    found = lines(workspace)["mine"]["corrected"]
    assert found["judged"] == found["value"] == 0


def test_blank_rows_are_given_the_mean_error_and_a_long_gap_ends_the_sample(workspace, judged):
    judged()
    own = [row for row in sheet(workspace, "--sample", 80) if row["answer"].endswith(".")]
    filled = own[:25:2]
    hand_in(workspace, [(row["id"], rightly(row)) for row in (*filled, own[35])])

    mine, errors = lines(workspace)["mine"], sum("flattering" in row["answer"] for row in filled)
    assert (mine["labelled"], mine["skipped"], mine["outside"]) == (13, 12, 1)
    assert mine["corrected"]["value"] == pytest.approx(0.75 - errors / 13, abs=1e-6) != 0.75
    assert mine["corrected"]["low"] < 0.5 < 0.75 < mine["corrected"]["high"]


@pytest.mark.parametrize("is_fork", [True, False], ids=["fork", "draft"])
def test_labels_and_verdicts_follow_numbered_rows_when_one_is_inserted(
    workspace, endpoint, is_fork
):
    def write(numbers):
        workspace.write("suites/sums/cases.csv", "number\n" + "\n".join(map(str, numbers)) + "\n")

    write(range(30))
    workspace.write(SUITE, {"cases": "cases.csv", "prompt": "Case {{ number }}", "scorer": JUDGE})
    workspace.model("grader", **({"revision": "r1"} if is_fork else {}))
    workspace.model("mine", revision="r1")
    workspace.experiment("sums", "sums")
    endpoint.script = lambda asked: (lenient if asked["model"] == "grader" else answer)(asked)
    command = ["run", "--yes", *["--draft"] * (not is_fork)]
    workspace.run(*command)
    hand_in(workspace, [(row["id"], rightly(row)) for row in sheet(workspace, "--sample", 12)])
    if is_fork:
        workspace.run("fork", "more")
    write([30, *range(30)])
    calls = endpoint.calls
    workspace.run(*command)

    assert endpoint.calls == calls + 2
    stored = workspace.root / "data" / ("more" if is_fork else "sums") / "results.json"
    last = json.loads(stored.read_text())["labels"]["runs"][-1]
    assert (last["labelled"], last["outside"]) == (12, 0)
    assert not workspace.sql("from labels where judge_value is null")
    unmatched = "from labels anti join trials using (experiment, run_id, model, kind, scenario_id)"
    assert not workspace.sql(unmatched)
    workspace.run("verify")


def test_a_workbook_keeps_text_as_text(workspace, judged):
    from openpyxl import load_workbook

    judged(cases=4)
    workspace.run("label", "--out", path := workspace.root / "out.xlsx")
    book = load_workbook(path)
    for row in list(book.active.rows)[1:]:
        assert (row[3].data_type, row[3].value[0]) == ("s", "=")
        row[5].value = "good" in row[3].value
    book.copy_worksheet(book.active)
    book.save(path)
    assert "out.xlsx#Sheet" in workspace.run("label", "--from", path, "--by", "Ann", status=2).err
    workspace.run("label", "--from", f"{path}#Sheet", "--by", "Ann")

    assert workspace.sql("select count(*) n, sum(value) good from labels") == [{"n": 8, "good": 4}]


def test_labels_are_part_of_the_record_and_belong_to_the_answer_and_rubric(workspace, judged):
    judged(cases=12)
    hand_in(workspace, [(row["id"], rightly(row)) for row in sheet(workspace)])
    [file] = (folder := workspace.root / "data/sums/labels").iterdir()
    text = file.read_text()
    file.write_text(text.replace("Ann", "Bo"))
    assert "does not match its hash" in workspace.run("verify", status=1).text
    shutil.rmtree(folder)
    workspace.run("verify", status=1)
    workspace.run("run")
    assert file.read_text() == text

    workspace.edit("conf/models/grader.yaml", "name: grader", "name: grader-2")
    workspace.run("amend", "--reason", "Another judge")
    workspace.run("run", "--yes")
    assert lines(workspace)["mine"]["corrected"]["value"] == 0.5

    workspace.run("amend", "--withhold", "mine:q1", "--reason", "Private")
    assert (lines(workspace)["mine"]["labelled"], workspace.results()["labels"]["unused"]) == (
        11,
        1,
    )
    assert "flattering 1." not in str(sheet(workspace))
    workspace.run("publish", "--output", "whole")
    workspace.run("publish", "--scores-only", "--output", "scores")
    [whole], [scores] = ((workspace.root / name).iterdir() for name in ("whole", "scores"))
    workspace.run("verify", whole, "--rebuild")
    assert b'"by": "Ann"' in whole.read_bytes()
    assert b"Ann" not in scores.read_bytes()

    workspace.edit(SUITE, "Is it good?", "Is it kind?")
    workspace.run("amend", "--reason", "Another rubric")
    assert "labels of 24 answers are not used" in workspace.run("run", "--yes").words
    assert not lines(workspace)


@pytest.mark.parametrize(
    ("keys", "grades", "corrected"),
    [
        ({"scorer": JUDGE | {"scale": 5}}, ("5", "2"), 0.625),
        ({"scorer": "exact", "diagnostics": {"kind": JUDGE}}, ("p", "f"), 0.5),
        (
            {
                "scorer": {"name": "assertions", "judge": "grader"},
                "assert": [
                    {"type": "llm-rubric", "value": "Is it good?"},
                    {"type": "llm-rubric", "value": "Is it kind?"},
                    {"type": "contains", "value": "="},
                ],
            },
            ("p", "f"),
            0.5,
        ),
    ],
    ids=["scale", "diagnostic", "assertions"],
)
def test_each_kind_of_judging_is_corrected(workspace, judged, keys, grades, corrected):
    judged(cases=12, **keys)
    type_in(workspace, [rightly(row, *grades) for row in sheet(workspace)])

    found = lines(workspace)["mine"]["corrected"]
    assert (found["judged"], found["value"]) == (0.75, corrected)


@pytest.mark.parametrize(
    ("scorer", "refusal"),
    [
        ("exact", "no judge scores"),
        (JUDGE | {"name": "preference", "against": "rival"}, "`preference` cannot be labelled"),
    ],
)
def test_what_has_no_verdict_on_one_answer_is_refused(workspace, judged, scorer, refusal):
    judged(cases=2, scorer=scorer, status=None)
    assert refusal in type_in(workspace, [], status=2).err
