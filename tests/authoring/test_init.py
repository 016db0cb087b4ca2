import gzip
import os
import subprocess
import sysconfig
from copy import copy

import pytest
import yaml
from support.workspace import PLAIN_INSTALL, REPOSITORY

OWN = ("--cases", "My Quiz.csv", "--prompt", "Capital of {{ country }}?", "--target", "capital")


@pytest.fixture
def desk(workspace, tmp_path, monkeypatch):
    """A folder with the user's CSV, no project, and no git identity."""
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    workspace.root = tmp_path / "desk"
    workspace.write("My Quiz.csv", "Country;Capital\nFrance;Paris\nPeru;Lima\n")
    workspace.endpoint.script = lambda request: "Paris"
    return workspace


def inside(workspace, name):
    moved = copy(workspace)
    moved.root = workspace.root / name
    return moved


def contents(workspace):
    return {path: path.read_bytes() for path in workspace.root.rglob("*") if path.is_file()}


def test_the_example_is_committed_and_runs_with_its_baselines(desk):
    desk.run("init", "demo")
    demo = inside(desk, "demo")

    assert demo.shell("git", "status", "--porcelain").out == ""
    assert "suites/capitals/cases.csv" in demo.shell("git", "show", "--name-only").out
    assert (demo.root / "dvc.yaml").read_bytes() == (REPOSITORY / "dvc.yaml").read_bytes()
    assert demo.shell("git", "check-attr", "merge", "dvc.lock").out.endswith("merge: unset\n")
    demo.run("check")
    demo.run("run")
    passed = {run["model"]: run["passed"] for run in demo.results("capitals")["planned"]}
    assert passed == {"oracle": 24, "always-paris": 1, "echo": 0}
    demo.run("check", "suite=retry-budget")


@pytest.mark.parametrize(
    ("options", "cap"),
    [
        (["--model", "openai"], '"max_completion_tokens":16000'),
        (["--model", "vllm"], '"max_tokens":2048'),
        (["--model", "vllm", "--model-name", "larger"], '"max_tokens":16000'),
    ],
)
def test_a_new_project_leaves_room_to_think_and_ignores_its_keys(desk, options, cap):
    desk.run("init", "demo", *options)
    demo = inside(desk, "demo")
    assert cap in demo.run("run", "--dry-run").out
    params = yaml.safe_load((demo.root / "params.yaml").read_text())
    assert params["execution"]["timeout_s"] == 1800
    assert "forked_from" not in params
    demo.shell("git", "check-ignore", ".env")


def test_a_csv_becomes_a_scored_run_with_no_file_edited(desk):
    model = ("--model", "llamacpp", "--model-name", "scripted", "--base-url", desk.endpoint.url)
    desk.run("init", "demo", *OWN, "--scorer", "{name: contains, ignore_case: true}", *model)
    demo = inside(desk, "demo")
    demo.run("run", typed="y\n")

    assert demo.standing("llamacpp", experiment="my-quiz")["score"] == 0.5
    assert [request["model"] for request in desk.endpoint.requests] == ["scripted"] * 2


def test_compressed_cases_name_their_suite(desk):
    (desk.root / "quiz.jsonl.gz").write_bytes(
        gzip.compress(b'{"country": "Peru", "capital": "Lima"}')
    )
    desk.run("init", "demo", "--cases", "quiz.jsonl.gz", *OWN[2:])
    demo = inside(desk, "demo")
    demo.run("run")
    assert demo.standing("oracle", experiment="quiz")["passed"] == 1


def test_three_files_are_a_whole_benchmark(desk, monkeypatch):
    desk.run("init", ".")
    desk.run("run")
    desk.write("suites/capitals/cases.csv", "country,capital\nFrance,Paris\nPeru,Lima\n")
    desk.write(
        "suites/capitals/suite.yaml",
        'cases: cases.csv\nprompt: "What is the capital of {{ country }}?"\n'
        "target: capital\nscorer: exact\n",
    )
    desk.model("mine", api_key_env="MY_KEY", generation={"temperature": None})
    desk.write(
        "conf/experiment/capitals.yaml",
        "# @package _global_\ndefaults:\n  - override /models: [mine]\nname: capitals\n"
        "suite: capitals\nrepeats: 1\ngeneration: {max_tokens: 512, temperature: 0}\nmax_lost: 2\n"
        "execution: {concurrency: 8, max_attempts: 4, timeout_s: 120}\n",
    )
    monkeypatch.setenv("MY_KEY", "not-a-real-key")

    desk.run("run", "experiment=capitals", "--yes")
    assert desk.standing(experiment="capitals")["score"] == 0.5


def test_the_users_files_and_repository_are_left_alone(desk):
    desk.shell("git", "init", "--quiet")
    desk.write("bench/.gitignore", "/.venv/\n")
    desk.write("bench/conf/models/openai.yaml", "# mine\n")
    before = contents(desk)

    outcome = desk.run("init", "bench")

    assert before.items() <= contents(desk).items()
    assert not (desk.root / "bench/.git").exists()
    assert '"/.benchlock/"' in outcome.err and "Commit it" in outcome.err
    assert "already a project" in desk.run("init", "bench", status=2).err


def test_files_that_were_in_the_folder_are_not_committed(desk):
    desk.run("init", ".")
    assert desk.shell("git", "status", "--porcelain").out == '?? "My Quiz.csv"\n'


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("demo", *OWN[:2]), "needs --cases and --prompt"),
        (("demo", *OWN[:5], "city"), "My Quiz.csv line 1: no column 'city'"),
        (("demo", "--cases", "gone.csv", *OWN[2:]), "gone.csv: No such file"),
        (("demo", *OWN, "--scorer", "fuzzy"), "one of assertions, exact"),
        (("demo", "--model", "mine"), "give one of anthropic"),
        (("demo", "--model", "llamacpp", "--base-url", "8080"), "starts with http"),
        (("demo", "--model", "openai", "--base-url", ""), "--base-url is blank"),
        (("demo", "--model", "openai", "--model-name", " "), "--model-name is blank"),
        (("demo", "--model", "llamacpp", "--base-url", "http://127.0.0.1:/v1"), "empty port"),
        (("demo", "--model-name", "mine"), "need --model"),
        (("My Quiz.csv",), "My Quiz.csv is in the way"),
        (("theirs",), "params.yaml is in the way"),
    ],
)
def test_a_refusal_is_one_line_and_writes_nothing(desk, arguments, message):
    desk.write("theirs/params.yaml", "epochs: 3\n")
    before = contents(desk)

    [line] = desk.run("init", *arguments, status=2).text.splitlines()
    assert message in line
    assert contents(desk) == before


@pytest.mark.slow
def test_a_wheel_starts_a_project_in_an_environment_that_is_not_activated(desk, tmp_path):
    environment, wheels = tmp_path / "environment", tmp_path / "wheels"
    desk.shell("python", "-m", "build", "--outdir", wheels, REPOSITORY)
    desk.shell("python", "-m", "venv", "--without-pip", environment)
    # The dependencies are borrowed, since installing them all takes minutes. Benchlock is not.
    [packages] = environment.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(f"{PLAIN_INSTALL}\n{sysconfig.get_path('purelib')}")
    demo = inside(desk, "demo")

    def installed(program, *arguments, cwd=demo.root):
        command = [environment / "bin" / program, *arguments]
        variables = os.environ | {"PATH": os.defpath}
        done = subprocess.run(command, cwd=cwd, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    alone = ("--no-deps", "--ignore-installed", *wheels.glob("*.whl"))
    desk.shell("python", "-m", "pip", "--python", environment, "install", *alone)
    assert (packages / "benchlock/py.typed").exists()
    model = ("--model", "llamacpp", "--model-name", "scripted", "--base-url", desk.endpoint.url)
    installed("benchlock", "init", "demo", *OWN, *model, cwd=desk.root)
    installed("benchlock", "grant", "--calls", "2")
    installed("python", "-m", "dvc", "exp", "run")
    installed("python", "-m", "dvc", "repro")
    installed("benchlock", "verify")
    assert demo.standing("llamacpp", experiment="my-quiz")["score"] == 0.5

    for suite in ("retry-budget", "verification-honesty"):
        body = yaml.dump({"name": suite, "suite": suite})
        demo.write(f"conf/experiment/{suite}.yaml", "# @package _global_\n" + body)
        installed("benchlock", "run", f"experiment={suite}")
        from_wheel = demo.results(suite)["plan"]["hash"]
        demo.run("run", f"experiment={suite}")
        assert demo.results(suite)["plan"]["hash"] == from_wheel


def test_links_may_lead_to_a_sibling_folder_and_hold_a_space(workspace):
    workspace.shell("git", "init", "--quiet")
    case = {"vars": {"text": "file://../docs/my notes.txt"}}
    workspace.write("evals/tests.yaml", [case | {"assert": [{"type": "equals", "value": "Hi"}]}])
    workspace.write("docs/my notes.txt", "Say hi")
    workspace.run("init", "bench", "--cases", "evals/tests.yaml", "--prompt", "{{ text }}")

    suite = workspace.root / "bench/suites/tests"
    assert "cases: evals/tests.yaml" in (suite / "suite.yaml").read_text()
    assert (suite / "docs/my notes.txt").read_text() == "Say hi"

    for secret in ("evals/.env", "docs/.env"):
        workspace.write(secret, "KEY=1")
        workspace.write("evals/bad.yaml", [{"vars": {"text": f"file://../{secret}"}}])
        flags = "--cases", "evals/bad.yaml", "--prompt", "{{ text }}"
        assert "named like a secret" in workspace.run("init", "bad", *flags, status=2).err
