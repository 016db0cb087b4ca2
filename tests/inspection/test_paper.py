"""The leaderboard as a figure and a LaTeX table, and a query's answer as a file."""

import sys
from xml.etree import ElementTree

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.towns import import_towns
from support.workspace import Workspace

ODD = r"[a_b] $x$ & \100%"


@pytest.fixture(scope="module")
def towns(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("towns"), None)
    import_towns(workspace)
    workspace.run("import", "low.jsonl", "--model", ODD)
    return workspace


@pytest.mark.parametrize(
    ("form", "start"), [("svg", b"<?xml"), ("pdf", b"%PDF"), ("png", b"\x89PNG")]
)
def test_a_figure_is_the_same_each_time(towns, form, start):
    paths = [towns.root / f"paper/{name}.{form}" for name in ("one", "two")]
    for path in paths:
        towns.run("export", "figure", "--out", path)
    assert paths[0].read_bytes().startswith(start)
    assert paths[0].read_bytes() == paths[1].read_bytes()


def test_a_figure_names_its_runs_best_first_and_their_kind(towns):
    towns.run("export", "figure")
    # Each text is drawn as outlines, after a comment that holds it.
    parser = ElementTree.XMLParser(target=ElementTree.TreeBuilder(insert_comments=True))
    tree = ElementTree.parse(towns.root / "leaderboard.svg", parser)
    texts = [each.text.strip().replace("&amp;", "&") for each in tree.iter(ElementTree.Comment)]
    assert [each for each in texts if each in ("low", "mid", "ace", ODD)] == [
        "ace",
        "mid",
        ODD,
        "low",
    ]
    assert {"towns, unplanned runs", "95.0%  a"} <= set(texts)


def test_a_figure_says_what_it_needs(towns, monkeypatch):
    assert ".svg, .pdf or .png" in towns.run("export", "figure", "--out=a.gif", status=2).err
    monkeypatch.delitem(sys.modules, "benchlock.report.pages.figure", raising=False)
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert "benchlock[figures]" in towns.run("export", "figure", status=2).err


def test_a_latex_table_keeps_names_as_text(towns):
    table = towns.run("export", "latex").out
    assert r"\caption{Unplanned runs of towns." in table
    assert r"1 & ace & 95.0\% & 83.5\% to 98.6\% & 38/40 & a \\" in table
    assert r"3 & {[}a\_b] \$x\$ \& \textbackslash{}100\% & 30.0\%" in table
    towns.run("export", "latex", "--out=paper/table.tex")
    assert (towns.root / "paper/table.tex").read_text() == table


def test_sql_writes_typed_parquet_and_keeps_a_file_when_it_fails(towns):
    query = "SELECT model, passed, score FROM leaderboard WHERE model = 'ace'"
    towns.run("sql", query, "--out=out/ace.parquet")
    towns.run("sql", "SELECT error('no') FROM trials", "--out=out/ace.parquet", status=2)
    table = pq.read_table(towns.root / "out/ace.parquet")
    assert table.to_pylist() == [{"model": "ace", "passed": 38, "score": 0.95}]
    assert table.schema.types == [pa.string(), pa.int64(), pa.float64()]
    towns.run("sql", query, "--out=out/ace.csv")
    assert (towns.root / "out/ace.csv").read_text() == "model,passed,score\nace,38,0.95\n"
    assert "--out FILE" in towns.run("sql", query, "--format=parquet", status=2).err
    assert ".parquet, .csv or .json" in towns.run("sql", query, "--out=a.txt", status=2).err


def test_a_paper_says_that_a_score_is_of_a_vote(workspace):
    workspace.doubling(size=2, repeats=3)
    workspace.edit("suites/sums/suite.yaml", "scorer:", "vote: majority\nscorer:")
    workspace.run("run", "--yes")
    assert "mine: scored by majority vote." in workspace.run("export", "latex").out
    workspace.run("export", "figure")
    assert "Score by majority vote" in (workspace.root / "leaderboard.svg").read_text()
