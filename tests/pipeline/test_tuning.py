"""How a command tunes its process is its own affair."""

import gc
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.workspace import double

import benchlock
from benchlock.core.tuning import on_one_core, tuned

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux pins threads")

VARIABLES = ("OPENBLAS_THREAD_TIMEOUT", "ARROW_DEFAULT_MEMORY_POOL")
SCORER = f"""
import gc, json, os
from benchlock import Check, Verdict

def score(answer, scenario):
    variables = [name for name in {VARIABLES} if name in os.environ]
    seen = json.dumps([gc.get_threshold(), sorted(os.sched_getaffinity(0)), variables])
    return Verdict([Check("seen", True, "", seen)])
"""


@pytest.fixture(autouse=True)
def _no_variables(monkeypatch):
    for name in VARIABLES:
        monkeypatch.delenv(name, raising=False)


def settings(thread=0):
    variables = [name for name in VARIABLES if name in os.environ]
    return [list(gc.get_threshold()), sorted(os.sched_getaffinity(thread)), variables]


def test_neither_a_scorer_nor_the_commands_caller_is_tuned(workspace):
    usual = settings()
    workspace.doubling(size=1)
    workspace.write("suites/sums/scoring.py", SCORER)
    workspace.edit("suites/sums/suite.yaml", "exact", "scoring.py:score")
    workspace.run("run", "--yes")
    seen = workspace.sql("SELECT DISTINCT actual FROM checks WHERE name = 'seen'")
    assert [json.loads(row["actual"]) for row in seen] == [usual]
    assert settings() == usual


def test_the_python_api_tunes_nothing(workspace, endpoint):
    usual, seen = settings(), []
    workspace.doubling(size=1)
    endpoint.script = lambda request: seen.append(settings(os.getpid())) or double(request)
    benchlock.run("sums", project=workspace.root, yes=True)
    assert seen == [usual]


def test_a_child_of_a_pinned_thread_has_every_core():
    cores = sorted(os.sched_getaffinity(0))
    child = [sys.executable, "-S", "-c", "import os; print(sorted(os.sched_getaffinity(0)))"]
    with tuned(), on_one_core(), ThreadPoolExecutor(1) as thread:
        assert len(thread.submit(os.sched_getaffinity, 0).result()) == 1
        assert json.loads(thread.submit(subprocess.check_output, child).result()) == cores


def test_a_users_own_allocator_is_kept(monkeypatch):
    monkeypatch.setenv("ARROW_DEFAULT_MEMORY_POOL", "mimalloc")
    with tuned():
        assert os.environ["ARROW_DEFAULT_MEMORY_POOL"] == "mimalloc"


UNUSED_BY_A_PLAIN_RUN = (
    *("pandas", "hypothesis", "scipy", "matplotlib", "PIL", "dvc", "dask", "psycopg", "asyncio"),
    *("genai_prices", "detect_secrets", "jsonschema", "ruamel", "http.server"),
    *("benchlock.exchange", "benchlock.pipeline.corrections", "benchlock.runner.gateway"),
    *("benchlock.suites.harbor", "benchlock.suites.clibench", "benchlock.checks.claims"),
    *("benchlock.legacy.scorers", "benchlock.scorers.code", "benchlock.scorers.structured"),
)


def imported_by(workspace, *arguments):
    program = (
        "import atexit, sys; atexit.register(lambda: print(*sys.modules)); "
        "import benchlock.cli; benchlock.cli.main()"
    )
    command = [sys.executable, "-c", program, *arguments]
    printed = subprocess.check_output(command, cwd=workspace.root, text=True)
    return set(printed.splitlines()[-1].split())


@pytest.mark.slow
def test_a_plain_run_imports_nothing_that_it_does_not_use(workspace):
    workspace.doubling(size=1)
    imported = imported_by(workspace, "run", "--yes")
    assert "pandera" in imported
    assert not imported.intersection(UNUSED_BY_A_PLAIN_RUN)


@pytest.mark.slow
def test_cases_with_nanoseconds_are_still_read_through_pandas(workspace, endpoint):
    workspace.doubling(size=1)
    cases = pa.table({"at": pa.array([1], pa.timestamp("ns")), "answer": ["2"]})
    pq.write_table(cases, workspace.root / "suites/sums/times.parquet")
    suite = {"cases": "times.parquet", "prompt": "{{ at }}", "target": "answer", "scorer": "exact"}
    workspace.write("suites/sums/suite.yaml", json.dumps(suite))
    asked = []
    endpoint.script = lambda request: asked.append(str(request)) or "2"
    assert "pandas" in imported_by(workspace, "run", "--yes")
    assert "1970-01-01T00:00:00.000000001" in asked[0]


@pytest.mark.slow
def test_the_process_of_a_suites_code_loads_no_table_library(workspace):
    workspace.doubling(size=1)
    loaded = 'json.dumps([name for name in ("pyarrow", "numpy") if name in os.sys.modules])'
    scorer = SCORER.replace('"", seen)', f'"", {loaded})')
    workspace.write("suites/sums/scoring.py", scorer)
    workspace.edit("suites/sums/suite.yaml", "exact", "scoring.py:score")
    workspace.run("run", "--yes")
    seen = workspace.sql("SELECT DISTINCT actual FROM checks WHERE name = 'seen'")
    assert seen == [{"actual": "[]"}]


def test_a_stage_is_tuned_before_it_loads_arrow():
    code = "import sys, benchlock.stages; print('pyarrow' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
