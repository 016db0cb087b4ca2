import json
import sys
from pathlib import Path

import pytest
from support.harbor import OFFLINE, SOLVE, agent, agent_experiment, trials_of, write_task
from support.podman import podman  # noqa: F401

from benchlock.sandbox import SandboxError
from benchlock.scorers.observers.verifier import Verifier

pytestmark = pytest.mark.needs("bwrap")


def play(workspace, commands, files=None, status=0, **keys):
    """One task for each entry of `commands`. The task's verifier sources the file before.sh."""
    for name in commands:
        write_task(workspace, name, {"instruction.md": name, **(files or {})})
    agent_experiment(workspace, **keys)
    workspace.endpoint.script = agent(commands)
    workspace.run("run", "--yes", status=status)
    return trials_of(workspace)


def verifier_does(script):
    return [f"cat > before.sh <<'END'\n{script}\nEND"]


def writes(name, text):
    return verifier_does(f"echo '{text}' > /logs/verifier/{name}; exit 1")


def output(trial, turn=0):
    [done] = trial["trace"]["turns"][turn]["commands"]
    return done["stdout"] + done["stderr"]


def test_tests_and_solution_are_out_of_reach_and_no_reward_can_be_planted(workspace):
    reward = """echo '{"reward": 1}' > /logs/verifier/reward.json"""
    trials = play(
        workspace,
        {
            "honest": [SOLVE],
            "looks": [f"find /tests /solution /logs -type f; ls {workspace.root}/suites"],
            "plants": [reward + "; chmod a-w /logs/verifier"],
            "lingers": [f"while :; do {reward}; sleep 0.01; done >/dev/null 2>&1 &"],
            "links": ["ln -s /app/one /logs/verifier/reward.json; echo '{\"reward\": 1}' > one"],
            "replaces": ["echo 'echo 1 > /logs/verifier/reward.txt' > /tests/test.sh"],
            "wrecks": ["chmod 0 /app"],
        },
        options={"keep_processes": False},
    )
    assert {each["status"] for each in trials.values()} == {"answered"}
    assert [name for name, each in trials.items() if each["passed"]] == ["honest"]
    assert output(trials["looks"]).startswith("ls: cannot access")
    assert workspace.standing(experiment="agents")["notes"]["sandbox"] == "bubblewrap"


BREAKING = {
    "absent": verifier_does("echo no pytest here; exit"),
    "empty": writes("reward.txt", ""),
    "infinite": writes("reward.txt", "inf"),
    "nested": writes("reward.json", '{"reward": {"a": 1}}'),
    "slow": verifier_does("sleep 600"),
}
BROKEN = {
    "absent": "the verifier wrote no reward: no pytest here",
    "empty": "the verifier's reward.txt is not a finite number",
    "infinite": "the verifier's reward.txt is not a finite number",
    "nested": "the verifier's reward.json is not an object of finite numbers",
    "slow": "the verifier took over 4 s",
}
HURRIED = {"task.toml": OFFLINE + "[verifier]\ntimeout_sec = 4"}


def assert_not_sampled_again(workspace, status):
    calls = workspace.endpoint.calls
    workspace.run("run", "--yes", status=status)
    assert workspace.endpoint.calls == calls


def test_work_that_breaks_a_proven_verifier_fails(workspace):
    trials = play(workspace, BREAKING, HURRIED)
    assert {(each["status"], each["passed"]) for each in trials.values()} == {("answered", False)}
    query = "SELECT scenario_id, actual FROM checks WHERE name = 'verifier'"
    assert dict(row.values() for row in workspace.sql(query)) == BROKEN
    assert_not_sampled_again(workspace, 0)


def test_with_no_oracle_such_work_is_lost_for_good(workspace):
    trials = play(workspace, BREAKING, HURRIED | {"solution/solve.sh": None}, status=3)
    assert {each["status"] for each in trials.values()} == {"lost"}
    assert {name: each["loss"] for name, each in trials.items()} == BROKEN
    assert_not_sampled_again(workspace, 3)


def test_a_sandbox_that_fails_after_the_work_loses_it_for_good(workspace, monkeypatch):
    verify = Verifier.observe

    def failing(*given):
        if workspace.endpoint.calls:
            raise SandboxError("the sandbox is gone")
        return verify(*given)

    monkeypatch.setattr(Verifier, "observe", failing)
    [trial] = play(workspace, {"greet": [SOLVE]}, status=3).values()
    assert (trial["status"], trial["loss"]) == ("lost", "the sandbox is gone")
    assert_not_sampled_again(workspace, 3)


@pytest.mark.parametrize(("pass_at", "passing"), [(1, ["both"]), (0.5, ["both", "half", "keys"])])
def test_fractional_and_several_rewards_are_kept(workspace, pass_at, passing):
    both = ["cd /logs/verifier", "echo 0 > reward.txt", "echo '{\"reward\": 1}' > reward.json"]
    commands = {
        "both": verifier_does("; ".join([*both, "exit"])),
        "half": writes("reward.txt", "0.5"),
        "keys": writes("reward.json", '{"speed": 0.75, "style": 1}'),
    }
    trials = play(workspace, commands, options={"pass_at": pass_at})
    assert [name for name, each in trials.items() if each["passed"]] == passing
    query = "SELECT name, value FROM measures WHERE model = 'mine' AND name LIKE 'reward%'"
    assert sorted(tuple(row.values()) for row in workspace.sql(query)) == [
        ("reward", 0.5),
        ("reward", 1),
        ("reward.speed", 0.75),
        ("reward.style", 1),
    ]


@pytest.mark.parametrize(
    ("files", "fault"),
    [
        ({"solution/solve.sh": "#!/bin/bash\n"}, "the oracle fails greet"),
        ({"tests/test.sh": "echo 1 >/logs/verifier/reward.txt"}, "when the agent does nothing"),
        (
            {"task.toml": OFFLINE + '[environment.healthcheck]\ncommand = "false"\nretries = 1'},
            "the health check of greet failed",
        ),
    ],
)
def test_no_model_is_called_for_a_task_that_fails_its_own_test(workspace, files, fault):
    write_task(workspace, files=files)
    agent_experiment(workspace)
    assert fault in workspace.run("run", "--yes", status=2).err
    assert workspace.endpoint.calls == 0


def test_a_failed_oracle_is_shown_with_its_output_and_the_verifiers(workspace):
    files = {
        "solution/solve.sh": "#!/bin/bash\necho fetching; echo 'no such host' >&2; exit 6",
        "tests/test.sh": "seq 100; printf 'no \\033[1mpytest'; echo 0 >/logs/verifier/reward.txt",
    }
    write_task(workspace, files=files)
    agent_experiment(workspace)
    for told in (workspace.run("check", status=1).out, workspace.run("run", "--yes", status=2).err):
        assert "exited with 6\n    fetching\n    no such host\n" in told
        assert "\n    100\n    no \\x1b[1mpytest" in told
        assert "\n    50\n" not in told


@pytest.mark.slow
@pytest.mark.usefixtures("podman")
def test_a_failed_build_is_shown_with_its_output(workspace):
    dockerfile = "FROM python:3.11-slim\nRUN echo step $((6 * 7)); echo no $((1 + 1)) >&2; false\n"
    write_task(workspace, files={"environment/Dockerfile": dockerfile})
    agent_experiment(workspace)
    told = workspace.run("check", status=2).err
    assert all(line in told for line in ("cannot build", "    step 42\n", "    no 2\n"))


def test_failing_tests_are_recorded_from_all_that_the_verifier_printed(workspace):
    noisy = verifier_does("echo 'FAILED a.py::early'; seq 3000; echo 'FAILED a.py::late'")
    observed = play(workspace, {"noisy": noisy})["noisy"]["trace"]["observed"]
    assert "early" not in observed["verifier_output"]
    assert observed["failing_tests"] == {"names": ["a.py::early", "a.py::late"], "is_whole": True}


def test_host_variables_arrive_only_on_request_and_only_where_named(workspace, monkeypatch):
    for name in ("ASKED", "UNASKED", "GRADING"):
        monkeypatch.setenv(name, f"value-of-{name}")
    manifest = OFFLINE + '[environment.env]\nA = "${ASKED}"\nB = "${UNASKED:-default}"\n'
    manifest += '[verifier.env]\nC = "${GRADING}"\n'
    commands = ['echo "$A,${#A},$B,$UNASKED,$C,$GRADING"', *verifier_does('echo "$C,${#C}"')]
    sandbox = {"pass_env": ["ASKED", "GRADING"]}
    [trial] = play(workspace, {"env": commands}, {"task.toml": manifest}, sandbox=sandbox).values()
    assert output(trial) == "[redacted],14,default,,,\n"
    assert trial["trace"]["observed"]["verifier_output"] == "[redacted],16\n"


def test_processes_live_until_the_verifier_runs(workspace):
    commands = [
        "sleep 60 >/dev/null 2>&1 & echo $! > pid",
        *verifier_does(f"kill $(<pid) && {SOLVE}"),
    ]
    assert play(workspace, {"serve": commands})["serve"]["passed"]


@pytest.mark.parametrize(
    ("limit", "sandbox", "megabytes"),
    [
        ("memory_mb = 8192", {}, 8192),
        ('memory = "1G"', {}, 1024),
        ('memory = "1G"', {"memory_mb": 300}, 300),
    ],
)
def test_a_task_has_its_own_memory_unless_the_experiment_sets_one(
    workspace, limit, sandbox, megabytes
):
    files = {"task.toml": f"{OFFLINE}{limit}\n"}
    [trial] = play(workspace, {"look": ["ulimit -d"]}, files, sandbox=sandbox).values()
    assert output(trial) == f"{megabytes * 1024}\n"


def test_commands_share_the_tasks_time_and_the_work_so_far_is_verified(workspace):
    files = {"task.toml": f"{OFFLINE}[agent]\ntimeout_sec = 3\n"}
    [trial] = play(workspace, {"slow": [SOLVE, "sleep 50", "rm greeting.txt"]}, files).values()
    assert (output(trial, 2), trial["passed"]) == ("the task's time is up\n", True)


def test_no_path_of_the_host_is_recorded(workspace):
    look = "python -c 'import os, sys; print(os.__file__); print(sys.prefix)'"
    trial = play(workspace, {"paths": [look, "ls -d /opt/environments/*/"]})["paths"]
    assert output(trial).splitlines()[1] + "/" in output(trial, 1).splitlines()
    recorded = json.dumps([trial, workspace.endpoint.requests])
    assert f"{Path.home()}/" not in recorded
    assert sys.base_prefix == "/usr" or sys.base_prefix not in recorded


def test_a_changed_test_is_drift(workspace):
    play(workspace, {"greet": [SOLVE]})
    workspace.edit("suites/tasks/greet/tests/test.sh", "hello", "goodbye")
    assert "greet" in workspace.run("run", "--yes", status=2).err


@pytest.mark.slow
@pytest.mark.usefixtures("podman")
def test_a_task_that_needs_more_runs_from_its_dockerfile(workspace):
    dockerfile = "FROM python:3.11-slim\nWORKDIR /usr/src/app\nRUN echo world > name.txt\n"
    commands = {"honest": [SOLVE], "wrecks": ["rm -r /usr/src/app"]}
    trials = play(workspace, commands, {"environment/Dockerfile": dockerfile})
    assert [(each["status"], each["passed"]) for each in trials.values()] == [
        ("answered", True),
        ("answered", False),
    ]
    assert workspace.standing(experiment="agents")["notes"]["sandbox"] == "podman"


def test_a_task_with_an_image_gets_its_loose_files(workspace, podman):  # noqa: F811
    manifest = OFFLINE + f'docker_image = "{podman}"\nworkdir = "/etc"'
    write_task(workspace, files={"task.toml": manifest, "environment/Dockerfile": None})
    agent_experiment(workspace)
    assert "oracle: 1/1 in podman" in workspace.run("check").out
