import csv
import io
import re

import pytest
from support.endpoint import Endpoint, Raw, completion
from support.workspace import REPOSITORY, Workspace, double, number_in

pytestmark = pytest.mark.filterwarnings("error")

PAGE = (REPOSITORY / "docs/reference/sql.md").read_text()
RECIPES = dict(re.findall(r"### ([^\n]+)\n[^#]*?```sql\n(.*?)\n```\n", PAGE, re.DOTALL))
ODD = "=1+1 \x1b[31m[bold]red \x00 \ud800 \\ud800 😀"


class Script:
    """`mine` fences 1, rambles on 2 and first meets an error page on 3. All are odd on 4."""

    def __init__(self):
        self.failed_once = False

    def __call__(self, request):
        number = number_in(request)
        if number == 4:
            return ODD
        if request["model"] != "mine" or number == 5:
            return double(request)
        if number == 3 and not self.failed_once:
            self.failed_once = True
            return Raw(502, b"<html>\xff Bad gateway")
        reply = completion("```\n2\n```" if number == 1 else double(request))
        reply.body["usage"]["completion_tokens"] = 95 if number == 2 else 10
        return reply


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    endpoint = Endpoint()
    workspace = Workspace(tmp_path_factory.mktemp("sql"), endpoint)
    asked = {"max_tokens": 100, "temperature": 0}
    workspace.model("plain", generation={"temperature": None})
    workspace.doubling(models=["mine", "plain"], generation=asked)
    endpoint.script = Script()
    workspace.run("run", "--yes")
    endpoint.script = double
    workspace.run("run", "--models", "mine", "--again", "a second look", "--yes")
    workspace.experiment("other", "sums", models=["third"], generation=asked)
    workspace.run("run", "--yes")
    endpoint.close()
    return workspace


ANSWERS = {
    "Fenced answers": [{"model": "mine", "fenced": 1, "failed": 1}],
    "Answers near the token cap": [{"scenario_id": "2", "output_tokens": 95, "cap": 100}],
    "Spend by run": [
        {"model": "mine", "kind": "planned", "calls": 6, "known_usd": 0.00104},
        *[{"calls": 5, "input_tokens": 500, "known_usd": 0.0007, "unpriced_calls": 0}] * 3,
    ],
    "Planned against unplanned": [
        {"model": "mine", "planned_score": 0.6, "unplanned_score": 1, "reason": "a second look"}
    ],
    "Settings that were not sent": [{"model": "plain", "setting": "temperature"}],
    "Calls that failed": [{"model": "mine", "http_status": 502, "calls": 1}],
    "Scenarios that every model fails": [{"experiment": "sums", "scenario_id": "4", "trials": 2}],
}


@pytest.mark.parametrize("title", sorted({*RECIPES, *ANSWERS}))
def test_the_cookbook(project, title):
    for row, expected in zip(project.sql(RECIPES[title]), ANSWERS[title], strict=True):
        assert {name: row[name] for name in expected} == expected


def test_the_recipe_for_spend_counts_only_what_was_sent(workspace):
    workspace.model("mine", revision="v1")
    for size in (4, 5):
        workspace.doubling(size)
        workspace.run("run", "--draft", "--yes")
    spent = [(row["calls"], row["input_tokens"]) for row in workspace.sql(RECIPES["Spend by run"])]
    assert spent == [(4, 400), (1, 100)]


def test_every_view_exists_with_no_experiment(workspace):
    views = re.findall(r"(?m)^### `(\w+)`$", PAGE)
    assert workspace.sql(" UNION ALL BY NAME ".join(f"FROM {view}" for view in views)) == []
    assert not (workspace.root / "data").exists()


def test_it_sees_every_experiment_or_those_named(project):
    query = "SELECT DISTINCT experiment FROM calls ORDER BY ALL DESC; -- a comment"
    everything = project.run("sql", query, "--format", "csv")
    assert (everything.out, everything.err) == ("experiment\nsums\nother\n", "")
    assert "sums" not in project.run("sql", query, "experiment=other").out


def test_every_type_gives_valid_json(workspace):
    rows = workspace.sql(
        "SELECT 1 a, 2 a, 3 a_1, sum(5) total, 1.50 price, ['nan'::DOUBLE, '-inf'] odd, "
        "'NaN \"inf\"' word, {'at': DATE 'infinity'} nested, map{1: 2} pairs, '\\xff'::BLOB raw, "
        "INTERVAL 1 DAY span, TIMESTAMPTZ '2020-01-01 00:00Z' moment, '[1, nan,]'::JSON lax"
    )
    assert rows == [
        {"a": 1, "a_2": 2, "a_1": 3, "total": 5, "price": 1.5, "odd": [None, None]}
        | {"word": 'NaN "inf"', "nested": {"at": "infinity"}, "pairs": {"1": 2}, "raw": "\\xFF"}
        | {"span": "1 day", "moment": "2020-01-01 00:00:00+00", "lax": [1, None]}
    ]


def test_text_stays_text(project):
    query = "SELECT text, -1 AS n FROM trials WHERE model = 'plain' AND scenario_id = '4'"
    table = project.run("sql", query).out
    assert "\\x1b[31m[bold]red" in table and "\x1b" not in table
    _, (text, number) = csv.reader(io.StringIO(project.run("sql", query, "--format", "csv").out))
    assert text.startswith("'=1+1 \\x1b") and number == "-1"
    assert project.sql(query)[0]["text"].startswith("=1+1 \x1b[31m")


@pytest.mark.parametrize("form", ["table", "csv", "json"])
def test_odd_replies_break_no_format(project, form):
    query = "FROM calls UNION ALL BY NAME FROM trials"
    printed = project.run("sql", query, "--format", form).out.encode()
    assert b"gateway" in printed and b"\x00" not in printed and b"\x1b" not in printed


def test_bodies_can_be_read_as_json(project):
    rows = project.sql(
        "SELECT response_json->>'$.choices[0].message.content' AS said FROM calls "
        "WHERE http_status = 502 OR (model = 'plain' AND scenario_id = '4') ORDER BY http_status"
    )
    assert rows == [{"said": ODD.replace("\ud800", "")}, {"said": None}]
    assert "response_json" in project.run("sql", "SELECT response->>'a' FROM calls", status=2).err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["SELECT nothing FROM trials"], "nothing"),
        ([" "], "empty"),
        (["FROM", "trials"], "in quotes"),
        (["FROM trials", "experiment=absent"], "data/absent"),
    ],
)
def test_bad_input_gets_one_line(workspace, arguments, cause):
    [line] = workspace.run("sql", *arguments, status=2).err.splitlines()
    assert cause in line


@pytest.mark.parametrize("pattern", ["plan.json", "runs/planned/*/*.parquet"])
def test_a_damaged_experiment_is_named(project, pattern):
    [path] = (project.root / "data/other").glob(pattern)
    whole = path.read_bytes()
    path.write_bytes(whole[:100])
    try:
        [line] = project.run("sql", "FROM calls", status=2).err.splitlines()
        assert "experiment other cannot be read" in line and path.name in line
        assert "plain" in project.run("sql", "FROM leaderboard", "experiment=sums").out
    finally:
        path.write_bytes(whole)
