"""From what an author writes to what is frozen, through the command."""

import json
import re

import pytest
from support.endpoint import prompt_of
from support.workspace import REPOSITORY

CLEAN = 'id,country,capital\nfr,France,Paris\nus,United States,"Washington, D.C."\n'
SUITE = "cases: cases.csv\nprompt: 'Capital of {{ country }}?'\ntarget: capital\n"
ROWS = [
    {"id": "fr", "country": "France", "capital": "Paris"},
    {"id": "us", "country": "United States", "capital": "Washington, D.C."},
]


@pytest.fixture
def author(workspace):
    workspace.write("suites/quiz/cases.csv", CLEAN)
    workspace.write("suites/quiz/suite.yaml", SUITE)
    workspace.experiment("quiz", "quiz")
    workspace.endpoint.script = lambda request: "Paris"
    return workspace


def test_files_as_people_save_them_give_the_plan_that_was_frozen(author):
    author.run("run", "--yes")
    frozen = author.results("quiz")["plan"]["hash"]
    saved = {
        "semicolons.csv": CLEAN.replace(",", ";").replace("; D.C.", ", D.C."),
        "windows.csv": "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "titled.csv": "Capitals,,\n,,\n" + CLEAN.replace("\nus", "\n\n,,\nus") + ",,\n",
        "header.csv": CLEAN.replace("id,country,capital", "ID,Country ,CAPITAL"),
        "notes.tsv": "note\tcapital\tcountry\tid\n"
        + "".join("x\t{capital}\t{country}\t{id} \n".format(**row) for row in ROWS),
        "lines.jsonl": "\n".join(map(json.dumps, ROWS)),
        "array.json": json.dumps(ROWS, indent=2),
    }
    for name, text in saved.items():
        author.write(f"suites/quiz/{name}", text)
        author.write("suites/quiz/suite.yaml", SUITE.replace("cases.csv", name))
        author.run("run")
        assert author.results("quiz")["plan"]["hash"] == frozen, name
    assert author.endpoint.calls == 2


def test_the_optional_keys_reach_the_model_and_the_report(author):
    header = "Key,Country name,capital,also,region,pair\n"
    rows = "fr,France,Lutetia | Paris,,Europe,x\nco,Colombia,Bogota,Bogota\u0301,Americas,x\n"
    author.write("suites/quiz/cases.csv", header + rows)
    author.write("suites/quiz/dev.csv", header + "pe,Peru,Lima,,Americas,y\n")
    suite = {
        "cases": "cases.csv",
        "dev_cases": "dev.csv",
        "id": "key",
        "system": "You know {{ region }}.",
        "prompt": "{{ country_name }}",
        "target": {"columns": ["capital", "also"], "separator": "|"},
        "slices": "region",
        "cluster": "pair",
    }
    author.write("suites/quiz/suite.yaml", suite)
    replies = {"France": "Paris", "Colombia": "Bogot\u00e1", "Peru": "Cusco"}
    author.endpoint.script = lambda request: replies[prompt_of(request)]

    author.run("run", "--dev", "--yes")
    author.run("run", "--yes")

    assert author.endpoint.requests[0]["messages"][0]["content"] == "You know Americas."
    query = "select scenario_id id, passed from trials where model = 'mine' order by 1"
    verdicts = {row["id"]: row["passed"] for row in author.sql(query)}
    assert verdicts == {"co": True, "fr": True, "pe": False}
    slices = author.standing(experiment="quiz")["findings"]["slices"]
    assert [each["value"] for each in slices] == ["Americas", "Europe"]


def test_a_cases_own_text_is_never_a_template(author):
    author.write("suites/quiz/cases.csv", "country,capital\n{{ capital }},Paris\n")
    author.run("run", "--yes")
    assert prompt_of(author.endpoint.requests[0]) == "Capital of {{ capital }}?"


@pytest.fixture
def with_python(author):
    author.write("suites/quiz/suite.yaml", SUITE + "scorer: scorer.py:score\n")
    author.write(
        "suites/quiz/scorer.py",
        "from tidy import tidy\n\n"
        "def score(answer, scenario):\n    return tidy(answer) in scenario.target\n",
    )
    author.write(
        "suites/quiz/tidy.py", "def tidy(text):\n    return text.rstrip('?').splitlines()[0]\n"
    )
    return author


def test_the_source_that_scores_is_frozen_and_other_python_is_not(with_python):
    with_python.run("run", "--yes")
    with_python.write("suites/quiz/notebook.py", "print('unused')\n")
    with_python.run("run")

    with_python.edit("suites/quiz/tidy.py", "[0]", "[-1]")
    assert "the scoring code in tidy.py changed" in with_python.run("run", status=2).err


def test_a_scorer_that_raises_is_at_fault_and_the_model_is_not(with_python):
    with_python.endpoint.script = lambda request: "?"
    outcome = with_python.run("run", "--yes", status=3)

    assert "the scorer raised IndexError at tidy.py line 2" in outcome.words
    assert with_python.standing(experiment="quiz")["score"] is None
    verdicts = with_python.sql("select distinct passed from trials where model = 'mine'")
    assert verdicts == [{"passed": None}]


@pytest.mark.parametrize(
    ("suite", "message"),
    [
        ("", "suite.yaml: it must hold keys"),
        (SUITE + "scorer: [", "suite.yaml: line 4 is not valid YAML"),
        (SUITE.replace("'Capital of {{ country }}?'", "{{ country }}"), "line 2 is not valid YAML"),
        (SUITE.replace("prompt", "promt"), "did you mean prompt?"),
        (SUITE.replace("{{ country }}", "{{ country"), "suite.yaml: prompt: line 1"),
        (SUITE.replace("{{ country }}", "{country}"), "write {{country}} for a column"),
        (SUITE.replace("country", "nation"), "cases.csv line 1: no column 'nation'"),
        (SUITE.replace("country", "country.title"), "cases.csv line 2: the prompt cannot be"),
        (SUITE.replace("cases.csv", "gone.csv"), "gone.csv: No such file"),
        (SUITE.replace("cases.csv", "null.jsonl"), "null.jsonl line 1: the prompt cannot be"),
        (SUITE.replace("cases.csv", "twice.csv"), "line 4: the id 'fr' is already used at"),
        (SUITE.replace("target: capital", ""), "give `target`"),
        (SUITE + "scorer: fuzzy", "one of assertions, exact, contains"),
        (SUITE + "scorer: {name: regex, pattern: '('}", "not a regular expression"),
        (SUITE + "scorer: {name: regex, pattern: 'A: (.+)'}", "set baselines.oracle"),
        (SUITE + "scorer: gone.py:score", "gone.py:score is not"),
        (SUITE + "scorer: last_number", "the target 'Paris' cannot work"),
        (SUITE + "wrong_answers: {odd: '{{'}", "wrong_answers.odd: line 1"),
        (SUITE + "contrasts: {gap: {slice: size, a: big, b: small}}", "contrasts.gap"),
        (SUITE + "generator: make.py:make", "either `cases` or `generator`"),
    ],
)
def test_a_bad_suite_gets_one_line_and_no_call(author, suite, message):
    author.write("suites/quiz/null.jsonl", '{"country": null, "capital": "Paris"}')
    author.write("suites/quiz/twice.csv", CLEAN + "fr,France,Paris\n")
    author.write("suites/quiz/suite.yaml", suite)

    [line] = author.run("run", "--yes", status=2).text.splitlines()
    assert message.replace("'", "") in line.replace("'", "").replace('"', "")
    assert author.endpoint.calls == 0


def test_the_manuals_python_example_works_as_printed(workspace):
    section = (REPOSITORY / "docs/reference/cases.md").read_text().split("## A suite's Python")[1]
    suite, code = re.findall(r"```\w+\n(.*?)```", section, re.DOTALL)[:2]
    workspace.write("suites/sums/suite.yaml", suite)
    workspace.write("suites/sums/sums.py", code)
    workspace.experiment("sums", "sums", options={"size": 3})
    workspace.endpoint.script = lambda request: {"0": "zero", "1": "2"}.get(
        prompt_of(request)[0], "9"
    )

    workspace.run("run", "--yes")
    failed = "select name from checks where model = 'mine' and not passed order by scenario_id"
    assert workspace.sql(failed) == [{"name": "format"}, {"name": "sum"}]
