"""KAGGLE_PYTHON names a Python that has kaggle-benchmarks, and no Benchlock."""

import ast
import json
import os
import subprocess
from collections import Counter

import pytest
from support.endpoint import Raw, completion, failure, prompt_of
from support.needs import missing
from support.workspace import REPOSITORY, double, number_in

from benchlock.exchange.kaggle.excerpts import excerpts
from benchlock.scorers.built_in import BUILT_IN

HOSTILE = "'''\"\"\"\n# %%\n%pip install x\n{{ 7 * 7 }} \\ \u2028 é"
# Importing kaggle-benchmarks takes seconds, so one process executes all of a test's tasks.
EXECUTE = """
import importlib.util, runpy, sys
assert importlib.util.find_spec("benchlock") is None
for task in sys.argv[1:]:
    try:
        runpy.run_path(task, run_name="__main__")
    except Exception as error:
        print("FAILED", task, error)
    for name in [name for name in sys.modules if name.startswith("benchlock")]:
        del sys.modules[name]
"""


@pytest.fixture
def on_kaggle(workspace, endpoint, tmp_path):
    if not (python := os.environ.get("KAGGLE_PYTHON")):
        missing("KAGGLE_PYTHON is not set")
    folder = tmp_path / "kaggle"
    folder.mkdir()
    environment = {
        "HOME": str(folder),
        "MODEL_PROXY_URL": endpoint.url,
        "MODEL_PROXY_API_KEY": "none",
        "LLM_DEFAULT": "mine",
        "ENABLE_LOCAL_CACHING": "false",
        "PYTHON_DOTENV_DISABLED": "1",
        "DO_NOT_TRACK": "1",
    }

    def execute(*tasks):
        """What was printed, and by task the score that Kaggle would read."""
        paths = [workspace.root / f"{task}.py" for task in tasks]
        command = [os.path.abspath(python), "-I", "-c", EXECUTE, *paths]  # noqa: PTH100
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        runs = [json.loads(path.read_text()) for path in folder.glob("*.run.json")]
        return done.stdout, {run["taskVersion"]["name"]: score_of(run) for run in runs}

    return execute


def score_of(run):
    results = [each["numericResult"] for each in run.get("results", []) if "numericResult" in each]
    return results[0].get("value", 0) if results else None


def test_the_same_replies_give_the_same_score(workspace, endpoint, on_kaggle):
    workspace.doubling(size=8, repeats=2, max_lost=3, execution={"max_attempts": 2})
    suite = {"cases": "cases.csv", "prompt": "Double {{ number }}", "target": "answer"}
    system = "{% raw %}" + HOSTILE + "{% endraw %}"
    suite |= {"scorer": "last_number", "system": system}
    workspace.write("suites/sums/suite.yaml", json.dumps(suite))
    workspace.experiment("retry-budget", "retry-budget", conditions={"json": {"constrained": True}})
    asked = Counter()

    def script(request):
        asked[prompt := prompt_of(request)] += 1
        if "response_format" in request:
            stop = '{"action": "STOP", "delay_ms": 0}'
            return f"```json\n{stop}\n```" if len(prompt) % 3 == 0 else stop
        odd = {
            1: completion("2", finish="length"),
            2: "<think>Is it 5?</think>It is 4.0",
            3: failure(500),
            4: Raw(200, {"choices": None}) if asked[prompt] <= 2 else "8",
            5: completion(None, refusal="No"),
            6: "12" if asked[prompt] == 1 else "13",
        }
        return odd.get(number_in(request), double(request))

    endpoint.script, names = script, ("sums", "retry-budget")
    for name in names:
        workspace.run("run", f"experiment={name}", "--yes", "execution.concurrency=1")
        assert "fresh cap" in workspace.run("export", "kaggle", f"experiment={name}").err
    expected = {name: workspace.standing(experiment=name)["score"] for name in names}
    assert all(0 < score < 1 for score in expected.values())
    assert workspace.standing()["lost"] == 3
    sent = [{key: each[key] for key in each if key != "temperature"} for each in endpoint.requests]
    asked.clear()
    endpoint.requests.clear()

    printed, scores = on_kaggle(*names)
    assert scores == pytest.approx(expected, abs=1e-6), printed[-2000:]
    assert endpoint.requests == sent


def test_the_cap_and_the_loss_rule_leave_no_score(workspace, endpoint, on_kaggle):
    workspace.doubling()
    tasks = {"capped": (5, "5"), "lossy": (1, "99"), "refused": (5, "99")}
    for tokens, (name, (max_lost, calls)) in enumerate(tasks.items(), start=1):
        workspace.experiment(name, "sums", max_lost=max_lost, generation={"max_tokens": tokens})
        workspace.run("export", "kaggle", "--calls", calls)
    endpoint.script = lambda request: failure(401 if request["max_tokens"] == 3 else 500)

    printed, scores = on_kaggle(*tasks)
    assert all(score is None for score in scores.values())
    assert Counter(request["max_tokens"] for request in endpoint.requests) == {1: 5, 2: 8, 3: 1}
    for cause in ("the cap of 5 calls is spent", "2 trial(s) lost", "the model stopped: HTTP 401"):
        assert cause in printed


def test_examples_and_choices_are_carried(workspace, endpoint, on_kaggle):
    workspace.write(
        "suites/pick/cases.csv", "q,x,y,label\nHot?,ice,fire,fire\nCold?,ice,fire,ice\n"
    )
    suite = {"cases": "cases.csv", "prompt": "{{ q }}", "choices": ["x", "y"], "target": "label"}
    workspace.write("suites/pick/suite.yaml", suite | {"fewshot": {"cases": "cases.csv", "n": 1}})
    workspace.experiment("pick", "pick")
    workspace.run("export", "kaggle")
    endpoint.script = lambda request: "Answer: B"

    assert on_kaggle("pick")[1] == {"pick": 0.5}
    sent = [each["content"] for each in endpoint.requests[0]["messages"]]
    assert sent == ["Cold?\n\nA) ice\nB) fire", "A", "Hot?\n\nA) ice\nB) fire"]


def test_a_suites_text_stays_data(workspace, endpoint):
    workspace.doubling()
    workspace.run("export", "kaggle", "--out", "plain.py")
    workspace.write("suites/sums/cases.jsonl", json.dumps({"number": HOSTILE, "answer": HOSTILE}))
    workspace.edit("suites/sums/suite.yaml", "cases.csv", "cases.jsonl")
    workspace.run("export", "kaggle")

    plain, task = ((workspace.root / name).read_text() for name in ("plain.py", "sums.py"))
    assert task.isascii()
    assert task.count("\n# %%") == plain.count("\n# %%")
    assigned = (each for each in ast.parse(task).body if isinstance(each, ast.Assign))
    [cases] = [each.value for each in assigned if each.targets[0].id == "CASES"]
    assert ast.literal_eval(cases)[0][1] == [{"role": "user", "content": f"Double {HOSTILE}"}]
    assert endpoint.calls == 0


def test_what_cannot_be_exported_is_refused(workspace):
    workspace.doubling(conditions={"plain": {}, "terse": {"system": "Be terse."}})

    def refusal(*arguments):
        return workspace.run("export", "kaggle", *arguments, status=2).err

    assert "--condition plain or terse" in refusal()
    assert "can never finish" in refusal("--condition", "terse", "--calls", "4")
    workspace.write("suites/sums/NOTES", "/home/maria")
    assert "home-path-" in refusal("--condition", "terse")
    assert not list(workspace.root.glob("*.py"))


def test_a_type_that_is_named_in_quotes_is_carried():
    files = excerpts(["benchlock.exchange.kaggle.playing"])
    assert "class Member(" in files["benchlock/store/plan.py"]


def test_every_built_in_scorer_is_carried():
    files = excerpts(["benchlock.scorers.built_in"])
    exportable = (versions for name, versions in BUILT_IN.items() if name != "assertions")
    for part in (part for versions in exportable for part in versions.values()):
        module, name = part.split(":")
        assert f"class {name}(" in files[f"{module.replace('.', '/')}.py"]


def test_a_suite_that_keeps_a_logs_scores_is_refused(workspace):
    workspace.run("import", REPOSITORY / "tests/importing/logs/legs.eval", "max_lost=1")
    refusal = workspace.run("export", "kaggle", "experiment=legs", status=2).err
    assert "cannot be scored by imported" in refusal


def test_a_scorer_is_told_what_the_condition_added(workspace):
    workspace.doubling(conditions={"terse": {"system": "Be terse."}})
    workspace.run("export", "kaggle")
    assert "'condition_system': 'Be terse.'" in (workspace.root / "sums.py").read_text()
