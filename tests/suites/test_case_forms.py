"""Cases in YAML, in Excel and in promptfoo's shapes, and the files that they link to."""

import json
import re
import zipfile
from datetime import datetime, time

import pytest
from openpyxl import Workbook

from benchlock.core.errors import BenchlockError
from benchlock.core.versions import CASES, NEWEST
from benchlock.suites import questions
from benchlock.suites.cases import read_cases
from benchlock.suites.cases.hub import Lock
from benchlock.suites.suite import SuiteRequest

HAS_X = {"type": "contains", "value": "x"}
SPLIT = "[{type: contains, value: 1,000}]"
TEST = {"vars": {"q": "Hi"}, "assert": [HAS_X]}
ASSERTING = {"prompt": "{{ q }}", "scorer": "assertions"}
PLAIN = {"prompt": "{{ q }}", "target": "a"}


@pytest.fixture
def load(workspace):
    """The first file holds the cases. Names start at the suite's folder."""

    def load(files, keys=ASSERTING, version=NEWEST[CASES]):
        for name, content in files.items():
            workspace.write(f"suites/s/{name}", content)
        path = workspace.write("suites/s/suite.yaml", {"cases": next(iter(files)), **keys})
        return questions.load(SuiteRequest(path=path, versions={**NEWEST, CASES: version}))

    return load


def asked(suite):
    return [(each.prompt, each.inputs.get("assert")) for each in suite.scenarios]


@pytest.mark.parametrize(
    "files",
    [
        {"t.yaml": [TEST]},
        {"t.yaml": [{"q": "Hi", "assert": [HAS_X]}]},
        {"t.json": json.dumps([TEST], indent=1)},
        {"t.jsonl": json.dumps(TEST)},
        {"t.csv": "q,__expected1,__expected2\nHi,contains: x,\n"},
        {"c.json": json.dumps({"prompts": ["{{q}}"], "tests": [TEST]}, indent=1)},
        {"c.yaml": {"defaultTest": {"vars": {"q": "Hi"}}, "tests": [{"assert": [HAS_X]}]}},
        {"c.yaml": {"defaultTest": {"assert": [HAS_X]}, "tests": "file://t.csv"}, "t.csv": "q\nHi"},
        {"c.yaml": {"tests": ["file://in/*.yml"]}, "in/t.yml": [TEST | {"vars": "v.yaml"}]}
        | {"in/v.yaml": {"q": "file://q.txt"}, "in/q.txt": "Hi\n"},
    ],
)
def test_every_shape_gives_the_same_case(load, files):
    assert asked(load(files)) == [("Hi", [HAS_X])]


def test_special_columns_become_assertions(load):
    header = (
        "q,myWord,__description,__threshold,__metadata:Topic,__expected,__expected2,__expected3"
    )
    row = 'Hi,x,A greeting,0.5,small talk,"icontains-any: a, b",Note: {{myWord}},latency(900)'
    [case] = load({"t.csv": f"{header}\n{row}\n"}, ASSERTING | {"slices": "topic"}).scenarios
    assert (case.id, case.slices) == ("a-greeting", {"topic": "small talk"})
    assert case.inputs["threshold"] == 0.5
    assert case.inputs["assert"] == [
        {"type": "icontains-any", "value": ["a", "b"]},
        {"type": "equals", "value": "Note: x"},
        {"type": "latency", "threshold": 900},
    ]


def test_a_list_of_texts_is_a_test_for_each(load):
    suite = load({"t.yaml": [TEST | {"vars": {"q": ["a", "b"]}}]})
    assert asked(suite) == [("a", [HAS_X]), ("b", [HAS_X])]


@pytest.mark.parametrize("text", ["no", "1.10", "007", "1:30", "2024-01-02", "1e3", ".inf", "3"])
def test_yaml_keeps_a_cells_spelling(load, text):
    suite = load({"t.yaml": f"- vars: {{q: {text}}}\n  assert:\n  - {{type: equals, value: 1.50}}"})
    assert asked(suite) == [(text, [{"type": "equals", "value": "1.50"}])]


BOMB = "- a0: &a0 [x, x]\n" + "".join(f"  a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"t.yaml": [TEST | {"options": {"transform": "x"}}]}, "`options.transform`"),
        ({"t.yaml": [TEST | {"providerOutput": "x"}]}, "`providerOutput`"),
        ({"t.yaml": [{"vars": {"q": "Hi"}, "asserts": []}]}, "t.yaml line 1: .*`asserts`"),
        ({"c.yaml": {"tests": [TEST], "scenarios": []}}, "`scenarios`"),
        ({"c.yaml": {"tests": [TEST], "defaultTest": {"provider": "x"}}}, "defaultTest: .*`prov"),
        ({"t.csv": "q,__expected,__prefix\nHi,x,Say\n"}, "`__prefix`"),
        ({"t.csv": "q,__expected\nHi,fn: true\n"}, "javascript"),
        ({"t.csv": "q,__expected\nHi,not-contain: sorry\n"}, "line 2: .*write `not-contains`"),
        ({"t.csv": "q,__expected\nHi,Contains : x\n"}, "write `contains`"),
        ({"t.csv": "q,__expected\nHi,llm_rubric(0.5): Kind\n"}, "write `llm-rubric`"),
        ({"t.csv": "q,__expected\nHi,is-jsn\n"}, "write `is-json`"),
        ({"t.yaml": [TEST | {"vars": {"q": "{{ b }}", "b": "1"}}]}, "vars.q holds"),
        ({"t.yaml": ["file://t.yaml"]}, "leads back to itself"),
        ({"t.yaml": "- q: Où est order #12\n"}, "line 1: q: YAML drops '#12'"),
        ({"t.yaml": "- q: a\n  q: b\n"}, "line 2: the key q is given twice"),
        ({"t.yaml": "- {q: Hello, where is it}\n"}, "line 1: .*ends 'Hello' at the comma"),
        ({"t.yaml": f"- q: a\n  assert: {SPLIT}\n"}, "line 2: assert: .*ends '1' at the comma"),
        ({"t.csv": f'q,assert\nHi,"{SPLIT}"\n'}, "line 2: .*ends '1' at the comma"),
        ({"t.csv": "q,assert\nHi,file://a.yaml\n", "a.yaml": SPLIT}, "a.yaml line 1: .*ends '1'"),
        ({"t.yaml": "q: a\nassert:\n- type: equals\n  value: No. #12\n"}, "YAML drops '#12'"),
        ({"t.csv": "q,__expected\nHi,cost: 0.001\n"}, r"write `cost\(0.001\)`"),
        ({"t.yaml": "- q: {{ name }}\n"}, "in quotes"),
        ({"t.yaml": "- just text\n"}, "not a case"),
        ({"t.yaml": "[" * 100}, "nested deeper"),
        pytest.param({"t.yaml": BOMB}, "larger than", marks=pytest.mark.slow),
        ({"t.xlsx": "q,a\n"}, "no Excel workbook"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(load, files, message):
    with pytest.raises(BenchlockError, match=message):
        load(files)


def test_a_case_keeps_its_name_when_another_is_inserted(load):
    tests = [TEST, TEST | {"description": "Says hi!"}, TEST | {"id": "mine"}]
    before = list(load({"t.yaml": tests}).scenarios.position)
    after = list(load({"t.yaml": [TEST | {"vars": {"q": "New"}}, *tests]}).scenarios.position)
    assert after[1:] == before and before[1:] == ["says-hi", "mine"]


def test_the_gate_and_pins_follow_a_numbered_case(workspace, endpoint):
    workspace.doubling(3)
    right = endpoint.script
    endpoint.script = lambda request: right(request).replace("2", "wrong")
    workspace.run("run", "--yes")
    workspace.run("pin", "mine", "3", "--verdict", "pass")
    workspace.edit("suites/sums/cases.csv", "answer\n", "answer\n5,10\n")
    workspace.run("run", "--draft", "--yes")

    gate = workspace.run("gate", "--against", "mine", "--no-new-failures")

    assert "no new failure" in gate.words and "eworded" not in gate.words
    assert "pinned answers: 1/1" in workspace.run("check", status=None).text


@pytest.mark.parametrize(
    ("name", "content", "sent"),
    [
        ("q.md", "  {{ not rendered }}\n", "{{ not rendered }}"),
        ("q.yaml", "a: [1, é]\n", '{"a":[1,"é"]}'),
        ("../../shared.json", '{"a": 1}\n', '{"a": 1}'),
    ],
)
def test_a_linked_file_is_read_but_not_by_an_older_plan(load, name, content, sent):
    files = {"t.csv": f"q,a\nfile://{name},x\n", name: content}
    assert asked(load(files, PLAIN))[0][0] == sent
    assert asked(load(files, PLAIN, version=1))[0][0] == f"file://{name}"
    assert asked(load(files, PLAIN | {"file_links": False}))[0][0] == f"file://{name}"


def test_the_hubs_text_names_no_file(load):
    files = {"hub/t.csv": "q,a\nfile://q.txt,x\n", "hub/q.txt": "Hi", "hub.lock": Lock().text()}
    assert asked(load(files, PLAIN))[0][0] == "file://q.txt"
    with pytest.raises(BenchlockError, match="from the hub may name no file"):
        load(files | {"hub/t.csv": "q,__expected\nHi,equals: file://q.txt\n"})


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("../../.env", "named like a secret"),
        ("alias.txt", "named like a secret"),
        ("../../../elsewhere.txt", "outside the project"),
        ("make.py:get", "is a script"),
        ("a.png", "not text"),
        ("absent.txt", "no such file"),
    ],
)
def test_a_link_that_may_not_be_followed_is_refused(load, workspace, name, message):
    keys = workspace.write(".env", "A=b\n")
    workspace.write("suites/s/note.txt", "").with_name("alias.txt").symlink_to(keys)
    with pytest.raises(BenchlockError, match=f"line 2: q: file://{re.escape(name)}: .*{message}"):
        load({"t.csv": f"q,a\nfile://{name},x\n"}, PLAIN)


def test_an_assertion_reads_no_secret_file(load):
    test = TEST | {"assert": [{"type": "llm-rubric", "value": "file://secrets.txt"}]}
    with pytest.raises(BenchlockError, match="named like a secret"):
        load({"t.yaml": [test], "secrets.txt": "x"})


def test_a_prompt_may_be_a_chat_in_a_file(load):
    chat = [{"role": "system", "content": "Be brief"}, {"role": "user", "content": "Say {{ q }}"}]
    files = {"t.yaml": [TEST], "chat.yaml": chat}
    keys = ASSERTING | {"prompt": "file://chat.yaml", "cases": "file://t.yaml"}
    [case] = load(files, keys).scenarios
    assert (case.system, case.prompt) == ("Be brief", "Say Hi")


def test_a_suite_with_no_answers_runs_and_its_links_are_published(workspace):
    workspace.write("prompts/system.txt", "Be brief")
    workspace.write("suites/s/q.txt", "Hi")
    workspace.write("suites/s/t.yaml", [{"q": "file://q.txt"}])
    workspace.write("suites/s/own.py", "def score(answer, scenario):\n    return bool(answer)\n")
    keys = {"cases": "t.yaml", "prompt": "{{ q }}", "system": "file://../../prompts/system.txt"}
    workspace.write("suites/s/suite.yaml", keys | {"scorer": "own.py:score"})
    workspace.experiment("s", "s")

    assert "no oracle" in workspace.run("run", "--yes").words
    workspace.run("publish")

    assert workspace.standing("empty", experiment="s")["score"] == 0
    with zipfile.ZipFile(next(workspace.root.glob("bundles/*.zip"))) as bundle:
        names = {name.partition("source/")[2] for name in bundle.namelist()}
    assert {"prompts/system.txt", "suites/s/q.txt"} <= names
    workspace.write("suites/s/q.txt", "Hello")
    assert "prompt" in workspace.run("run", status=2).err


def workbook(path, merged=(), formats=None, **sheets):
    book = Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    for area in merged:
        sheet.merge_cells(area)
    for cell, number_format in (formats or {}).items():
        sheet[cell].number_format = number_format
    book.save(path)
    return path


def cells(path):
    return [(row.values["q"], row.values["a"]) for row in read_cases(path, ["q", "a"])]


def test_a_sheet_as_people_keep_it(tmp_path):
    rows = [
        ["Our cases"],
        [],
        ["Q", "A", "note"],
        ["one", "yes", "=1/0"],
        ["two"],
        [],
        ["three", 3.0],
    ]
    path = workbook(tmp_path / "t.xlsx", ["A1:C1", "B4:B5"], notes=[["Read me"]], cases=rows)
    assert cells(path) == [("one", "yes"), ("two", "yes"), ("three", "3")]


@pytest.mark.parametrize(
    ("value", "number_format", "text"),
    [
        (datetime(2024, 1, 2), "dd/mm/yyyy", "2024-01-02"),
        (time(6, 40), "h:mm", "06:40"),
        (0.1 + 0.2, "General", "0.3"),
        (0.07, "0%", "7%"),
        (7, "000", "007"),
        (1.1, "0.00", "1.10"),
        (4.5, '"£"0.00', "4.50"),
        (1234.5, "[$€-407] #,##0.00", "1234.50"),
        (-4.5, "$#,##0.00_);[Red]($#,##0.00)", "-4.50"),
        (4.5, '_-"£"* #,##0.00_-;-"£"* #,##0.00_-;_-"£"* "-"??_-;_-@_-', "4.50"),
        (0.07, "0.0%_)", "7.0%"),
        (7, "0\\%", "7"),
        (4.5, "0.00E+00", "4.5"),
        (-1.256, "0.0", "-1.256"),
        (True, "General", "true"),
    ],
)
def test_a_cell_becomes_text(tmp_path, value, number_format, text):
    path = workbook(tmp_path / "t.xlsx", (), {"B2": number_format}, s=[["q", "a"], ["x", value]])
    assert cells(path) == [("x", text)]


@pytest.mark.parametrize(
    ("row", "merged", "message"),
    [
        (["x", "=1+1"], (), "t.xlsx#s row 2: a is a formula with no saved result"),
        (["x", "#N/A"], (), "holds the error #N/A"),
        (["Part one"], ["A2:B2"], "merged across columns"),
        (["x", "y", "z"], (), "column 3 has a value and no name"),
    ],
)
def test_a_doubtful_cell_is_refused(tmp_path, row, merged, message):
    with pytest.raises(BenchlockError, match=message):
        cells(workbook(tmp_path / "t.xlsx", merged, s=[["q", "a"], row]))


def test_one_of_two_sheets_must_be_named(tmp_path):
    path = workbook(tmp_path / "t.xlsx", old=[["q", "a"], [1, 2]], new=[["q", "a"], [3, 4]])
    with pytest.raises(BenchlockError, match=r"as t\.xlsx#old"):
        cells(path)
    assert cells(tmp_path / "t.xlsx#new") == [("3", "4")]


@pytest.mark.slow
def test_init_takes_promptfoos_tests_with_the_files_that_they_name(workspace):
    workspace.write("tests.yaml", [TEST | {"vars": {"q": "file://texts/q.txt"}}])
    workspace.write("texts/q.txt", "Hi")
    workspace.write("prompt.txt", "Say {{ q }}")
    workspace.run("init", "new", "--cases", "tests.yaml", "--prompt", "file://prompt.txt")
    suite = questions.load(SuiteRequest(path=workspace.root / "new/suites/tests/suite.yaml"))
    assert asked(suite) == [("Say Hi", [HAS_X])]
