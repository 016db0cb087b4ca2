"""A bundle's tables, and the manual's queries, which need DuckDB alone."""

import json
import re
import shutil
import zipfile

import duckdb
import pytest
from publishing.test_bundles import contents, forged, publish
from support.workspace import REPOSITORY, double, number_in

PAGE, SECTION = (REPOSITORY / "docs/reference/sql.md").read_text().split("## With DuckDB alone")
OF_BUNDLE, OF_SCORES, OF_REPLIES, OF_SCENARIOS = re.findall(r"```sql\n(.*?)```", SECTION, re.S)
VIEWS = re.findall(r"(?m)^### `(\w+)`$", PAGE)


def ask(folder, query):
    with duckdb.connect(config={"file_search_path": str(folder)}) as database:
        return database.sql(query).to_arrow_table().to_pylist()


def unzipped(bundle):
    with zipfile.ZipFile(bundle) as archive:
        archive.extractall(folder := bundle.with_suffix(""))
    return folder


@pytest.fixture
def recorded(workspace, endpoint):
    workspace.doubling()
    endpoint.script = lambda request: "It is 77." if number_in(request) == 1 else double(request)
    workspace.run("run", "--yes")
    return workspace


def test_each_view_has_its_table_and_the_manuals_query_reads_them(recorded):
    folder = unzipped(publish(recorded))
    assert sorted(path.stem for path in folder.glob("tables/*")) == sorted(VIEWS)
    keys = "SELECT model, scenario_id, text, passed FROM {} ORDER BY ALL"
    assert ask(folder, keys.format("'tables/trials.parquet'")) == recorded.sql(
        keys.format("trials")
    )
    [call, *_] = ask(folder, "FROM 'tables/calls.parquet'")
    assert call["model"] == "mine"
    assert not [name for name in call if re.match("(request|response)(_json|_bytes|$)", name)]
    [failure] = [row for row in ask(folder, OF_BUNDLE) if row["model"] == "mine"]
    assert (failure["text"], json.loads(failure["target"])) == ("It is 77.", ["2"])


def test_the_manuals_queries_read_a_clone(recorded):
    shutil.rmtree(recorded.root / "data/sums/derived")
    scores = {row["model"]: row["score"] for row in ask(recorded.root, OF_SCORES)}
    assert (scores["mine"], scores["oracle"]) == (0.8, 1)
    replies = ask(recorded.root, OF_REPLIES)
    assert len(replies) == len(ask(recorded.root, OF_SCENARIOS)) == 5
    assert ("mine", "It is 77.") in [(row["model"], row["text"]) for row in replies]


@pytest.mark.parametrize("query", [OF_SCORES, OF_REPLIES, OF_SCENARIOS])
def test_they_read_what_earlier_releases_stored(query):
    assert ask(REPOSITORY, f"FROM ({query}) LIMIT 1")


def test_a_changed_table_fails_the_rebuild(recorded, tmp_path):
    files = contents(bundle := publish(recorded))
    folder = unzipped(bundle)

    def changed(view, query):
        source, path = folder / f"tables/{view}.parquet", tmp_path / "changed.parquet"
        duckdb.connect().sql(query.format(f"'{source}'")).write_parquet(str(path))
        return {f"tables/{view}.parquet": path.read_bytes()}

    forgeries = {
        "trials.parquet does not match the raw record: a row differs": changed(
            "trials", "SELECT * REPLACE (true AS passed) FROM {}"
        ),
        "leaderboard.parquet does not match": changed(
            "leaderboard", "SELECT * REPLACE (score + 1e-6 AS score) FROM {}"
        ),
        "it has 4 row(s), not 5": changed("calls", "FROM {} LIMIT 4"),
        "no column 'best'": changed("checks", "SELECT *, 1 AS best FROM {}"),
        "tables/best.parquet is not the table": {
            "tables/best.parquet": files["tables/calls.parquet"]
        },
        "tables/images.parquet is missing": {"tables/images.parquet": None},
    }
    every = files | {name: body for each in forgeries.values() for name, body in each.items()}
    path = forged(tmp_path / "forged.zip", {name: body for name, body in every.items() if body})
    out = recorded.run("verify", path, "--rebuild", status=1).out
    assert [fault for fault in forgeries if fault not in out] == []
    assert out.count("FAULT") == len(forgeries)

    path = forged(tmp_path / "broken.zip", files | {"tables/trials.parquet": b"no table"})
    assert "tables/trials.parquet" in recorded.run("verify", path, "--rebuild", status=1).out


def test_a_withheld_reply_is_in_no_table(recorded):
    [trial] = recorded.sql("SELECT run_id, scenario_id FROM trials WHERE text = 'It is 77.'")
    withheld = f"{trial['run_id']}:{trial['scenario_id']}"
    recorded.run("amend", "--withhold", withheld, "--reason", "private")
    folder = unzipped(bundle := publish(recorded))
    for view in VIEWS:
        cells = ask(folder, f"SELECT COLUMNS(*)::VARCHAR FROM 'tables/{view}.parquet'")
        assert not re.search(r"is 77|['\"]77(\.0)?['\"]", str(cells)), view
    recorded.run("verify", bundle, "--rebuild")


def test_a_long_input_is_not_kept_beside_the_prompt_that_holds_it(workspace):
    workspace.doubling()
    case = {"number": 1, "answer": "2", "essay": "long " * 400, "shouted": "other " * 400}
    workspace.write("suites/sums/cases.jsonl", json.dumps(case))
    suite = {
        "cases": "cases.jsonl",
        "prompt": "{{ essay }} {{ shouted | upper }} Double {{ number }}.",
    }
    workspace.write("suites/sums/suite.yaml", suite | {"target": "answer", "scorer": "exact"})
    workspace.run("freeze")
    [row] = ask(unzipped(bundle := publish(workspace)), "FROM 'tables/scenarios.parquet'")
    assert case["essay"] in row["prompt"]
    assert json.loads(row["inputs"]).keys() & {"essay", "shouted"} == {"shouted"}
    workspace.run("verify", bundle, "--rebuild")


def test_the_tables_are_scanned_with_their_json(workspace, endpoint):
    workspace.doubling(size=1)
    endpoint.script = lambda request: "Ask ada.byron@analytical-engines.org"
    workspace.run("run", "--yes")
    refusal = workspace.run("publish", status=2).err
    for column in ("text", "answer"):
        assert re.search(rf"tables/trials.parquet, scenario \S+, column {column}", refusal)
