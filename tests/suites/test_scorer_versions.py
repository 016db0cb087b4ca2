"""Several versions of a scorer or a check stand side by side, and a plan keeps its own."""

import json
import pkgutil
from dataclasses import replace

import pytest
from support.harbor import agent, agent_experiment, write_task
from support.workspace import double

from benchlock import checks
from benchlock.core import versions
from benchlock.core.versions import NEWEST, VERDICTS
from benchlock.pipeline.corrections.rescoring import recorded_replies, rescore
from benchlock.pipeline.generate import generate
from benchlock.pipeline.job import Job
from benchlock.scorers.built_in import BUILT_IN, TRANSCRIPT_SCORERS
from benchlock.scorers.textual import Exact
from benchlock.scorers.usercode import isolation
from benchlock.store.snapshot import Snapshot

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
    tables = [BUILT_IN, TRANSCRIPT_SCORERS, checks._VERSIONS]
    for table in tables:
        for name, parts in table.items():
            assert sorted(parts) == list(range(1, NEWEST[name] + 1)), name
    others = {
        value for name, value in vars(versions).items() if name.isupper() and type(value) is str
    } - set(BUILT_IN)
    assert set(NEWEST) - others == {name for table in tables for name in table}
    assert sorted(checks._VERSIONS) == checks.__all__
    for parts in (BUILT_IN | TRANSCRIPT_SCORERS).values():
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

    workspace.run("amend", "experiment=sums", "--upgrade", "--reason", "newer scorer")
    run = workspace.standing()
    [before] = run["findings"]["earlier"]
    assert (before["score"], run["score"], len(before["now_pass"])) == (0, 1, 2)
    workspace.run("verify")


def test_a_suites_code_gets_the_checks_of_its_plan(workspace, monkeypatch):
    def upgrade():
        monkeypatch.setitem(checks._VERSIONS["strip_fence"], NEWEST["strip_fence"] + 1, str.upper)
        monkeypatch.setitem(NEWEST, "strip_fence", NEWEST["strip_fence"] + 1)
        in_child = (
            "from benchlock import checks; from benchlock.core import versions; "
            "versions.NEWEST['strip_fence'] += 1; "
            "checks._VERSIONS['strip_fence'][versions.NEWEST['strip_fence']] = str.upper; "
        )
        monkeypatch.setattr(
            isolation, "_START", isolation._START.replace("from ", in_child + "from ")
        )
        monkeypatch.setenv("LC_UPGRADED", "1")  # A changed environment gets a new child process.

    workspace.write("suites/sums/suite.yaml", {"generator": "a.py:make", "scorer": "a.py:score"})
    workspace.write("suites/sums/a.py", CODE)
    workspace.experiment("sums", "sums")
    workspace.endpoint.script = lambda request: "xX"
    assert scores_before_and_after(workspace, upgrade) == [0, 1]
    plan = json.loads((workspace.root / "data/later/plan.json").read_text())
    assert plan["scoring"]["method"]["checks"]["strip_fence"] == NEWEST["strip_fence"]


F1 = """
from benchlock import Check, Verdict

def score(answer, scenario):
    return Verdict([Check("f1", 1.0 if answer == scenario.target[0] else 0.05)])
"""


def test_a_truthy_check_passes_only_in_a_plan_that_froze_it(workspace, monkeypatch):
    workspace.doubling(2)
    suite = {"cases": "cases.csv", "prompt": "Double {{ number }}", "target": "answer"}
    workspace.write("suites/sums/suite.yaml", suite | {"scorer": "f1.py:score"})
    workspace.write("suites/sums/f1.py", F1)
    workspace.endpoint.script = lambda request: "wrong"
    with monkeypatch.context() as earlier:
        earlier.setitem(NEWEST, VERDICTS, 1)
        earlier.setenv("EARLIER", "1")  # So that no later run reuses this one's child process.
        workspace.run("run", "--yes")
    workspace.run("run")
    workspace.run("verify")
    assert workspace.standing()["score"] == 1

    workspace.experiment("later", "sums")
    workspace.run("run", "--yes", status=3)
    assert "must be given True or False" in workspace.standing(experiment="later")["cause"]


@pytest.mark.needs("bwrap")
def test_an_upgrade_rescores_recorded_work_with_the_newest_scorer(workspace, monkeypatch):
    write_task(workspace, "greet", {"instruction.md": "greet"})
    agent_experiment(workspace)
    workspace.endpoint.script = agent({"greet": ["echo exit > before.sh"]})
    with monkeypatch.context() as earlier:
        earlier.setitem(NEWEST, "harbor", 1)
        workspace.run("run", "--yes")

    monkeypatch.chdir(workspace.root)
    job = Job.from_arguments([])
    snapshot = Snapshot(job.store)
    [(run, replies)] = [each for each in recorded_replies(snapshot) if not each[0].is_baseline]
    causes = {}
    for upgrade in (False, True):
        proposal = generate(replace(job, upgrade=upgrade)).written
        [verdict] = rescore(snapshot, run, replies, proposal.plan, proposal.scenarios)
        causes[proposal.plan.versions["harbor"]] = verdict.cause
        assert (proposal.plan.hash == run.plan.hash) is not upgrade
        assert proposal.plan.request_hash == run.plan.request_hash
    assert causes == {1: "unsolved", 2: "broke the verifier"}
