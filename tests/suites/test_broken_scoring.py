"""A suite's code that exits, crashes, hangs or gives nonsense is the suite's error."""

import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.grading import grade
from support.workspace import double, number_in

from benchlock import Check, Scenario, Verdict
from benchlock.core.reply import Reply
from benchlock.core.task import ToolTask
from benchlock.core.versions import VERDICTS
from benchlock.scorers.grading import Grader, Parsed, SuiteFaultError, SuiteStoppedError
from benchlock.scorers.guarded import GuardedGrader
from benchlock.scorers.usercode.isolation import LIMIT_VARIABLE
from benchlock.store.plan import Component, Method

CATASTROPHIC, BAIT = r"^((?:\w+ ?)+)$", "a" * 40 + "!"
CODE = """
import os, signal, sys, time

def trip(text):
    if text == "odd":
        {line}
    return text

def score(answer, scenario):
    return trip(answer) == scenario.target[0]
"""
ENDINGS = {
    "sys.exit(0)": "SystemExit at code.py line 6",
    "raise KeyboardInterrupt": "KeyboardInterrupt",
    "os._exit(0)": "ended its process with status 0",
    "os.kill(os.getpid(), signal.SIGKILL)": "crashed",
    "while True: pass": "time limit",
    "time.sleep(600)": "time limit",
}


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setenv(LIMIT_VARIABLE, "0.5")


def sums(workspace, code="", **keys):
    workspace.doubling(3)
    suite = {"cases": "cases.csv", "prompt": "Double {{ number }}", "target": "answer"}
    workspace.write("suites/sums/suite.yaml", suite | keys)
    workspace.write("suites/sums/code.py", code)
    workspace.endpoint.script = lambda request: (
        "odd" if number_in(request) == 2 else double(request)
    )


@pytest.mark.parametrize(
    ("line", "keys"),
    [(line, {"scorer": "code.py:score"}) for line in ENDINGS]
    + [
        ("os._exit(0)", {"parser": "code.py:trip"}),
        ("sys.exit(0)", {"diagnostics": {"lenient": "code.py:trip"}}),
    ],
)
def test_it_is_the_suites_error_and_amend_repairs_it(workspace, line, keys):
    sums(workspace, CODE.format(line=line), **keys)
    workspace.run("run", "--yes", status=3)
    assert workspace.standing()["status"] == "error"
    assert ENDINGS[line] in workspace.standing()["cause"]
    assert workspace.run("gate", "--threshold", "1%", status=None).status != 0
    assert ENDINGS[line] in workspace.run("verify", status=1).out
    assert ENDINGS[line] in workspace.run("publish", status=2).err
    assert not list(workspace.root.glob("bundles/*.zip"))

    workspace.write("suites/sums/code.py", CODE.format(line="pass"))
    workspace.run("amend", "--reason", "The scorer must return")
    assert (workspace.standing()["passed"], workspace.standing()["answered"]) == (2, 3)
    workspace.run("verify")
    assert workspace.endpoint.calls == 3


def test_a_pattern_that_hangs_is_not_waited_for_after_its_repair(workspace, monkeypatch):
    sums(workspace, scorer={"name": "regex", "pattern": CATASTROPHIC})
    workspace.endpoint.script = lambda request: BAIT
    workspace.run("run", "--yes", status=3)
    workspace.edit("suites/sums/suite.yaml", " ?)+)", " ?))")
    workspace.run("amend", "--reason", "The pattern hangs")
    monkeypatch.setenv(LIMIT_VARIABLE, "inf")
    workspace.run("run")
    workspace.run("verify")
    assert workspace.standing()["score"] == 0


def test_a_hang_on_every_trial_is_waited_for_once_from_any_thread():
    task = ToolTask(program="git")
    scenario = Scenario(id="a", prompt="?", target=[{"ran": CATASTROPHIC}], task=task)
    trace = {"ending": "finished", "observed": {}, "turns": [{"commands": [{"command": BAIT}]}]}
    trial = Reply("run", "a", 0, "answered", trace=json.dumps(trace)), scenario
    grader = GuardedGrader(Method(scorer=Component(name="cli-bench", version=1)))
    with ThreadPoolExecutor() as pool:
        verdicts = pool.submit(lambda: list(grader.judge([trial] * 2500))).result()
    assert [type(each) for each in verdicts] == [SuiteStoppedError] * 2500
    assert ["earlier" in str(each) for each in verdicts] == [False] + [True] * 2499


def test_verdicts_before_a_crash_are_kept():
    source = {"code.py": CODE.format(line="os._exit(0)")}
    grader = GuardedGrader(Method(scorer=Component(name="code.py:score"), source=source))
    scenario = Scenario(id="a", prompt="?", target=["a"])
    answers = [
        (Reply("run", "a", 0, "answered"), scenario, Parsed(json.dumps(text)))
        for text in ("a", "b", "odd")
    ]
    right, wrong, crashed = grader.score(answers)
    assert (right.passed, wrong.passed, type(crashed)) == (True, False, SuiteStoppedError)


GENERATOR = "from benchlock import Scenario\nimport os, sys\ndef make():\n    {}\n"
ONE = "yield Scenario(id='a', prompt='Double 1', target='B'{})"


def generated(workspace, code, **keys):
    workspace.write("suites/sums/suite.yaml", {"generator": "code.py:make"} | keys)
    workspace.write("suites/sums/code.py", code)
    workspace.experiment("sums", "sums")


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("raise SystemExit(0)", "code.py cannot be imported: SystemExit"),
        ("import os; os._exit(0)", "code.py cannot be imported: it ended its process"),
        (GENERATOR.format("yield sys.exit(0)"), "code.py:make raised SystemExit"),
        (GENERATOR.format("os._exit(0)"), "code.py:make ended its process"),
        (GENERATOR.format(ONE.format(", task={'level': 1}")), "sets `task`"),
    ],
)
def test_a_broken_generator_is_refused_before_any_call(workspace, code, message):
    generated(workspace, code)
    assert message in workspace.run("check", status=2).err
    assert message in workspace.run("run", "--yes", status=2).err
    assert workspace.endpoint.calls == 0


@pytest.mark.parametrize("line", ["sys.exit(0)", "os._exit(0)"])
def test_a_baseline_that_exits_is_named(workspace, line):
    sums(workspace, f"import os, sys\ndef leave(_): {line}", baselines={"lazy": "code.py:leave"})
    assert "baseline lazy, on " in workspace.run("check", status=2).err


def test_a_generators_plain_target_suits_a_built_in_scorer(workspace):
    generated(workspace, GENERATOR.format(ONE.format("")), scorer="multiple_choice")
    workspace.endpoint.script = lambda request: "Answer: B"
    workspace.run("run", "--yes")
    assert workspace.standing()["score"] == 1


def test_what_a_scorer_prints_stays_out_of_the_results(workspace):
    sums(
        workspace, CODE.format(line="print('noise'); os.write(1, b'noise')"), scorer="code.py:score"
    )
    workspace.run("run", "--yes")
    shutil.rmtree(workspace.root / "data/sums/derived")
    done = workspace.shell(
        "benchlock", "sql", "select 1 as n from checks limit 1", "--format", "json"
    )
    assert json.loads(done.out) == [{"n": 1}]
    assert "noise" in done.err


def verdict_of(result, version=2):
    source = {"code.py": "def score(answer, scenario): return scenario.target"}
    method = Method(
        scorer=Component(name="code.py:score"), source=source, checks={VERDICTS: version}
    )
    return grade(Grader(method), "", Scenario(id="a", prompt="?", target=result))


@pytest.mark.parametrize("passed", [0.05, 2, float("nan"), "no", [False], len])
def test_a_check_is_not_passed_by_whatever_is_truthy(passed):
    with pytest.raises(SuiteFaultError, match="'f1' must be given True or False"):
        verdict_of(Verdict([Check("f1", passed)]))
    assert verdict_of(Verdict([Check("f1", passed)]), version=1).passed


@pytest.mark.parametrize("passed", [np.True_, np.False_, 0, 1, 1.0, None, "", re.match("a", "a")])
def test_values_with_a_plain_meaning_keep_it(passed):
    assert verdict_of(Verdict([Check("f1", passed)])).checks[0].passed is bool(passed)


def test_a_scorer_may_return_a_numpy_bool():
    assert [verdict_of(each).passed for each in (np.True_, np.False_)] == [True, False]


def test_fields_named_like_benchlocks_own_checks_are_the_suites(workspace):
    sums(workspace, scorer={"name": "json", "fields": ["format", "finished"]}, cases="cases.jsonl")
    rows = ({"number": n, "answer": {"format": "pdf", "finished": True}} for n in (1, 2, 3))
    workspace.write("suites/sums/cases.jsonl", "\n".join(map(json.dumps, rows)))
    wrong = json.dumps({"format": "doc", "finished": False})
    workspace.endpoint.script = lambda request: "prose" if number_in(request) == 2 else wrong
    workspace.run("run", "--yes")
    assert workspace.standing()["findings"]["valid_schema"] == {"count": 2, "of": 3}
    assert workspace.run("review").out.count('format: expected "pdf"') == 2
