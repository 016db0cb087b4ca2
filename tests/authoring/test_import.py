import json

import pytest


@pytest.fixture
def sums(workspace):
    workspace.doubling(models=(), max_lost=1)
    return workspace


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def right(*ids):
    return [{"id": number, "output": str(2 * number)} for number in ids]


def bring(workspace, text, *more, name="out.jsonl", status=0):
    path = workspace.write(name, text)
    return workspace.run("import", path, "--model", "elsewhere", *more, status=status)


def imported(workspace):
    return workspace.standing("elsewhere", "unplanned")


def test_outputs_become_an_unplanned_run_with_no_model_and_no_call(sums):
    bring(sums, lines(*right(5, 4, 3, 2), {"id": "1", "output": "3"}))

    run = imported(sums)
    assert (run["why_unplanned"], run["passed"], run["score"]) == ("imported", 4, 0.8)
    assert sums.endpoint.calls == 0
    stored = (path.read_bytes() for path in sums.root.glob("data/**/*.*") if path.is_file())
    assert not any(b"out.jsonl" in content for content in stored)
    sums.run("verify")


def test_reasoning_is_no_part_of_an_imported_answer(sums):
    bring(sums, lines(*right(2, 3, 4, 5), {"id": 1, "output": "<think>3?</think>2"}))
    assert imported(sums)["passed"] == 5


def test_an_import_never_stands_in_for_the_planned_run_of_that_model(workspace):
    workspace.doubling()
    workspace.run(
        "import", workspace.write("out.jsonl", lines(*right(1, 2, 3, 4, 5))), "--model=mine"
    )
    assert workspace.standing()["status"] == "incomplete"

    workspace.run("run", "--yes")
    assert workspace.endpoint.calls == 5
    assert workspace.results()["plan"]["runs_before_freeze"] == 0


def test_missing_ids_are_lost_and_unknown_ones_are_named(sums):
    outcome = bring(sums, lines(*right(1, 2, 3, 4, 77)))

    assert "counted as lost: id 5" in outcome.err
    assert "left out: '77'" in outcome.err
    assert (imported(sums)["lost"], imported(sums)["bounds"]) == (1, [0.8, 1.0])


def test_past_the_loss_limit_there_is_no_score(sums):
    bring(sums, lines(*right(1, 2, 3)), status=3)
    assert (imported(sums)["status"], imported(sums)["score"]) == ("error", None)


def test_a_null_output_is_lost_and_an_empty_one_is_wrong(sums):
    bring(sums, lines({"id": 1, "output": None}, {"id": 2, "output": ""}, *right(3, 4, 5)))
    run = imported(sums)
    assert (run["lost"], run["answered"], run["passed"]) == (1, 4, 3)


def test_an_output_that_is_not_text_is_read_as_json_and_said_so(sums):
    outcome = bring(sums, lines({"id": 1, "output": 2}, *right(2, 3, 4, 5)))
    assert "out.jsonl line 1: 'output' is not text" in outcome.err
    assert imported(sums)["passed"] == 5


def test_repeat_labels_count_from_zero_in_their_order(sums):
    rows = [f"{n},{label},{2 * n if label == 9 else 0}\n" for label in (10, 9) for n in range(1, 6)]
    bring(sums, "id,repeat,reply\n" + "".join(rows), "--output-column=reply", name="out.csv")

    query = "select repeat, sum(passed::int) n from trials where model = 'elsewhere' group by 1"
    assert sums.sql(query + " order by 1") == [{"repeat": 0, "n": 5}, {"repeat": 1, "n": 0}]


def test_the_same_outputs_make_one_run_for_each_condition(sums):
    bring(sums, lines(*right(1, 2, 3, 4, 5)))
    saved = "Our outputs\r\nID;Output\r\n" + "".join(f"{n};{2 * n}\r\n" for n in (5, 4, 3, 2, 1))
    assert "already imported" in bring(sums, "\ufeff" + saved, name="out.csv").err
    bring(sums, lines(*right(1, 2, 3, 4, 5)), "--condition", "terse")

    assert [run["condition"] for run in sums.results()["unplanned"]] == ["default", "terse"]


@pytest.mark.parametrize(
    ("rows", "more", "message"),
    [
        (right(1, 2, 1), [], "line 3: the id '1' is already used at out.jsonl line 1"),
        (right(8, 9), [], "none of the ids"),
        ([{"id": 1, "text": "2"}], [], "no column 'output'"),
        ([{"output": "2"}] * 4, [], "has no column 'id'"),
        ([{"id": 1, "output": "2", "repeat": 0}, *right(2)], [], "line 2: 'repeat' is empty"),
        (right(1), ["--model", "oracle"], "a baseline is named oracle"),
        (right(1), ["--model", " "], "need a name"),
    ],
)
def test_a_bad_import_gets_one_line_and_stores_nothing(sums, rows, more, message):
    [line] = bring(sums, lines(*rows), *more, status=2).text.splitlines()
    assert message in line
    assert not list(sums.root.glob("data/*/*"))


def test_an_amendment_rescores_an_import_with_repeats_of_its_own(workspace):
    workspace.doubling()
    workspace.run("run", "--yes")
    rows = [{"id": n, "repeat": r, "output": f"It is {2 * n}"} for n in range(1, 6) for r in "ab"]
    bring(workspace, lines(*rows))
    assert imported(workspace)["passed"] == 0

    workspace.edit("suites/sums/suite.yaml", "exact", "last_number")
    assert "drifted" in bring(workspace, lines(*rows), status=2).err
    workspace.run("amend", "--reason", "Sentences are fine")

    assert "already imported" in bring(workspace, lines(*rows)).err
    assert imported(workspace)["passed"] == 10


def test_paths_index_lists_and_can_name_the_id(sums):
    rows = [{"keys": [n], "turns": [{"text": "?"}, {"text": str(2 * n)}]} for n in range(5, 0, -1)]
    bring(sums, lines(*rows), "--id-column", "keys.0", "--output-column", "turns.-1.text")
    assert imported(sums)["passed"] == 5
    assert "no column 'keys.1'" in bring(sums, lines(*rows), "--id-column=keys.1", status=2).err


def test_a_table_follows_the_suites_id_column(workspace):
    workspace.write("suites/own/cases.csv", "word,loud\na,A\nb,B\n")
    keys = "cases: cases.csv\nid: word\nprompt: Shout {{ word }}\ntarget: loud\n"
    workspace.write("suites/own/suite.yaml", keys)
    workspace.experiment("sums", "own", models=())
    bring(workspace, "id,word,output\n1,b,B\n2,a,A\n", name="out.csv")
    assert imported(workspace)["passed"] == 2
