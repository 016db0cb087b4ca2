"""Whole runs of a cli-bench file: bare and frozen, and what they refuse."""

import json
import shutil
import socket

import pytest
from support.agents import FILE, TASK, running

from benchlock.sandbox import SandboxError, engines

pytestmark = pytest.mark.needs("bwrap")


def test_a_bare_file_always_calls_and_never_drifts(bench, workspace, endpoint, memo):
    assert "unproven" in bench.run().text
    bench.run()
    assert endpoint.calls == 4
    memo.write_text(memo.read_text().replace("1.0", "1.1"))
    bench.suite(tasks=[TASK | {"intent": "Note milk."}, TASK | {"id": "other"}])
    bench.run("--filter", "add")
    assert endpoint.calls == 6
    assert not list(workspace.root.glob("data/*/plan.json"))
    assert str(workspace.root.parent) not in bench.stored()


def test_a_bare_file_needs_no_project(bench, workspace):
    (workspace.root / "conf/config.yaml").unlink()
    file = workspace.write("my tool [é]/cli-bench.yaml", {"cli": "memo", "tasks": ["file://t/*"]})
    workspace.write("my tool [é]/t/one.yaml", [TASK])
    workspace.run("run", file, "--models", "mine", "--yes")
    assert bench.trial()["passed"]


def test_a_dry_run_shows_each_help_mode_and_needs_no_key(bench, workspace, endpoint):
    bench.suite(help_modes=["injected", "discoverable", "none"], providers=["vendor/model"])
    shown = workspace.run("run", FILE, "--dry-run").out
    parts = {part.partition("\n")[0]: part for part in shown.split("=== add, to vendor/model ")}
    assert "usage: memo add TEXT" in parts["(injected)"]
    assert "usage: memo list" not in shown
    assert "Run `memo --help`" in parts["(discoverable)"]
    assert "help" not in parts["(none)"]
    assert endpoint.calls == 0


def test_a_provider_s_id_goes_to_the_gateway_of_the_project(bench, workspace, endpoint):
    workspace.model("vercel")
    assert "name a model with --models" in workspace.run("run", FILE, "--yes", status=2).err
    workspace.run("run", FILE, "--models", "vendor/model", "--yes")
    assert endpoint.requests[0]["model"] == "vendor/model"
    assert bench.trial()["passed"]


def test_a_frozen_plan_holds_the_tool_and_rebuilds_without_it(
    bench, workspace, endpoint, memo, monkeypatch
):
    bench.suite(help_modes=["injected"])
    workspace.experiment("memo", "memo")
    workspace.run("run", "--yes")
    plan = json.loads((workspace.root / "data/memo/plan.json").read_text())
    assert plan["request"]["tool"]["version"] == "memo 1.0 from [host]/bin/memo"
    memo.write_text(memo.read_text().replace("1.0", "1.1"))
    assert "the plan froze" in workspace.run("run", "--again", "new", "--yes", status=2).err
    memo.unlink()
    monkeypatch.setenv("PATH", "")
    shutil.rmtree(workspace.root / "data/memo/derived")
    assert "could not be asked" in workspace.run("run").err
    workspace.run("verify")
    assert (endpoint.calls, bench.trial()["passed"]) == (2, True)


def test_an_override_of_the_help_mode_is_not_drift(bench, workspace, endpoint):
    workspace.experiment("memo", "memo")
    workspace.run("run", "--yes")
    workspace.run("run", "conditions.told.help_mode=injected", "--yes")
    assert "usage: memo COMMAND" in endpoint.requests[-1]["messages"][0]["content"]


def test_scaffold_setup_and_env_prepare_a_trial_and_secrets_stay_out(
    bench, workspace, endpoint, monkeypatch
):
    monkeypatch.setenv("PASSED", "passed-value")
    monkeypatch.setenv("NAMED", "pin1")
    workspace.write("suites/memo/start/seed", "milk")
    bench.suite(
        {"setup": ['memo add "$(cat "$HERE/seed")"', "echo $PASSED $NAMED tok_$((6 * 7)) >keys"]}
        | {"assert": [*TASK["assert"], {"file_contains": {"path": "keys", "text": "redacted"}}]},
        scaffold="start",
        env={"HERE": "{{workdir}}"},
        redact_env=["NAMED"],
        redact_patterns=[r"tok_\d+"],
    )
    bench.replies(running("cat keys"), "Done.")
    bench.run("sandbox.pass_env=[PASSED,NAMED]")
    assert bench.trial()["passed"]
    assert endpoint.requests[1]["messages"][-1]["content"].count("[redacted]") == 3
    stored = bench.stored()
    assert not [secret for secret in ("passed-value", "pin1", "tok_42") if secret in stored]


@pytest.mark.parametrize(
    ("keys", "fault"),
    [
        ({"setup": ["echo no disk >&2; false"]}, "task add: the setup command"),
        ({"cli": "absent-tool"}, "`absent-tool` is not on PATH"),
        ({"version_command": "memo version"}, "unknown command version"),
        ({"tasks": [TASK | {"oracle": ["memo add eggs"]}]}, "the oracle fails add"),
    ],
)
def test_what_would_waste_a_call_is_refused_first(bench, endpoint, keys, fault):
    bench.suite(**keys)
    assert fault in bench.run(status=2).err
    assert endpoint.calls == 0


@pytest.mark.parametrize("broken", ["setup", "tool"])
def test_a_setup_or_tool_that_fails_later_loses_the_trial(bench, endpoint, memo, broken):
    def breaking(request):
        memo.unlink() if broken == "tool" else memo.write_text("#!/bin/sh\nexit 1")
        return "I give up."

    bench.suite(repeat=2, setup=["memo --version"], concurrency=1)
    endpoint.script = breaking
    bench.run(status=3)
    lost = bench.trials()[1]
    assert (lost["status"], lost["passed"], lost["cause"]) == ("lost", None, "infrastructure")
    assert broken in lost["loss"]
    assert endpoint.calls == 1


def test_check_reports_a_task_that_passes_by_itself(bench, workspace):
    bench.suite({"assert": [{"not_ran": "memo purge"}]})
    shown = workspace.run("check", FILE, status=1).out
    assert "add passes when the agent does nothing" in shown
    assert "unproven" in shown


def test_with_no_sandbox_only_an_explicit_setting_runs_on_the_host(bench, endpoint, monkeypatch):
    def absent(engine, settings):
        program = "bwrap" if engine == "bubblewrap" else engine
        raise SandboxError(f"{program} is not installed")

    monkeypatch.setattr(engines, "_try_out", absent)
    assert "apt install bubblewrap" in bench.run(status=2).err
    assert endpoint.calls == 0
    assert "Commands ran on the host" in bench.run("sandbox.engine=host").out
    assert bench.trial()["passed"]


@pytest.mark.parametrize("engine", ["bubblewrap", "podman"])
def test_a_run_shows_an_agent_nothing_of_the_host(bench, workspace, request, monkeypatch, engine):
    if engine == "podman":
        request.getfixturevalue("podman")
    monkeypatch.setenv("MY_KEY", "key-of-the-model")
    workspace.model("mine", api_key_env="MY_KEY")
    secret, outside = workspace.write("secret", "on the host"), workspace.root / "written"
    bench.suite({"assert": [{"file_contains": {"path": "link", "text": "on the"}}]})
    with socket.create_server(("127.0.0.1", 0)) as listener:
        attempts = [
            "printenv MY_KEY",
            f"cat {workspace.root / FILE}",
            f"ln -s {secret} link; cat link",
            f"echo x >{outside}",
            f"echo x >/dev/tcp/127.0.0.1/{listener.getsockname()[1]}",
        ]
        bench.replies(running("memo add milk", *attempts), "Done.")
        bench.run(f"sandbox.engine={engine}")
    trace = bench.trial()["trace"]
    assert [done["exit_code"] for done in trace["turns"][0]["commands"]] == [0, 1, 1, 1, 1, 1]
    assert trace["observed"]["files"] == {"link": None}
    assert not outside.exists()


@pytest.mark.parametrize("bare", [False, True])
def test_baselines_run_with_no_allowance_and_no_question(bench, workspace, endpoint, bare):
    workspace.experiment("memo", FILE)
    assert "Go ahead" not in workspace.run("run", *[FILE] * bare, "models=[nop]").err
    assert workspace.sql("SELECT status FROM leaderboard WHERE model = 'nop'") == [
        {"status": "scored"}
    ]
    assert endpoint.calls == 0


def test_the_grant_that_a_bare_file_is_told_to_make_works(bench, workspace):
    refusal = workspace.run("run", FILE, "--models", "mine", status=2).err
    command = refusal.partition("`benchlock grant ")[2].partition(" N`")[0]
    workspace.run("grant", *command.split(), 2)
    workspace.run("run", FILE, "--models", "mine")


def test_a_turn_is_reused_until_a_command_prints_something_else(bench, workspace, endpoint):
    workspace.model("mine", revision="step-1")
    bench.replies(running("memo add milk"), running("cat /proc/sys/kernel/random/uuid"), "Done.")
    bench.run()
    bench.run()
    assert endpoint.calls == 3 + 1
    assert [trial["passed"] for trial in bench.trials()] == [True, True]
    workspace.run("verify")
