"""Several versions of a scorer or a check stand side by side, and a plan keeps its own."""

import json
import pkgutil

from support.workspace import double

from benchlock import checks, versions
from benchlock.suites.scorers import BUILT_IN, TRACE_SCORERS, Exact
from benchlock.versions import NEWEST

CODE = """
from benchlock import Scenario
from benchlock.checks import strip_fence

AT_IMPORT = strip_fence("x")

def make():
    yield Scenario(id="a", prompt="Double 1", target=AT_IMPORT + strip_fence("x"))

def score(answer, scenario):
    return strip_fence(answer) == scenario.target
"""


def test_every_version_up_to_the_newest_exists():
    tables = [BUILT_IN, TRACE_SCORERS, checks._VERSIONS]
    for table in tables:
        for name, parts in table.items():
            assert sorted(parts) == list(range(1, NEWEST[name] + 1)), name
    others = {
        value for name, value in vars(versions).items() if name.isupper() and type(value) is str
    }
    assert set(NEWEST) - others == {name for table in tables for name in table}
    assert sorted(checks._VERSIONS) == checks.__all__
    for parts in TRACE_SCORERS.values():
        assert all(callable(pkgutil.resolve_name(each)) for each in parts.values())


def scores_before_and_after(workspace, upgrade):
    workspace.run("run", "--yes")
    upgrade()
    workspace.run("run")
    workspace.run("verify")
    workspace.experiment("later", "sums")
    workspace.run("run", "--yes")
    return [workspace.standing(experiment=name)["score"] for name in ("sums", "later")]


def test_a_plan_keeps_its_scorer_and_a_new_plan_gets_the_newest(workspace, monkeypatch):
    class Lenient(Exact):
        def parse(self, text):
            return text.rstrip(".")

    def upgrade():
        monkeypatch.setitem(BUILT_IN["exact"], NEWEST["exact"] + 1, Lenient)
        monkeypatch.setitem(NEWEST, "exact", NEWEST["exact"] + 1)

    workspace.doubling(2)
    workspace.endpoint.script = lambda request: double(request) + "."
    assert scores_before_and_after(workspace, upgrade) == [0, 1]


def test_a_suites_code_gets_the_checks_of_its_plan(workspace, monkeypatch):
    def upgrade():
        monkeypatch.setitem(checks._VERSIONS["strip_fence"], NEWEST["strip_fence"] + 1, str.upper)
        monkeypatch.setitem(NEWEST, "strip_fence", NEWEST["strip_fence"] + 1)
        monkeypatch.setenv("UPGRADED", "1")  # A changed environment gets a new child process.

    workspace.write("suites/sums/suite.yaml", {"generator": "a.py:make", "scorer": "a.py:score"})
    workspace.write("suites/sums/a.py", CODE)
    workspace.experiment("sums", "sums")
    workspace.endpoint.script = lambda request: "xX"
    assert scores_before_and_after(workspace, upgrade) == [0, 1]
    plan = json.loads((workspace.root / "data/later/plan.json").read_text())
    assert plan["scoring"]["method"]["checks"] == {"strip_fence": NEWEST["strip_fence"]}
