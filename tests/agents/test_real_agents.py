"""The bundled agents, really installed, against a scripted model."""

import json
import re
from unittest.mock import patch

import pytest
import yaml
from support import outside
from support.agents import calling
from support.harbor import TASKS, copy_task, trials_of
from support.needs import missing
from support.workspace import REPOSITORY

from benchlock.config.agents import agent_named
from benchlock.core.errors import BenchlockError
from benchlock.core.project import Project
from benchlock.models import PROVIDERS
from benchlock.pipeline.calling import baselines
from benchlock.sandbox.installs import installation

pytestmark = [pytest.mark.slow, pytest.mark.needs("bwrap")]

TASK = "mutable-default"
SKILL = (
    "---\nname: care\ndescription: How to change code\n---\nRead every caller before you edit.\n"
)
ONLY_LOOPBACK = '[ "$(tail -n +3 /proc/net/dev | cut -d: -f1 | xargs)" = lo ] || exit 127\n'
PATCH = (TASKS / TASK / "solution/oracle.patch").read_text()
READING = "cat ~/.agents/skills/care/SKILL.md"
FAILING = "echo 'a \"word\"'; exit 3"
FIXING = f"cat >/tmp/fix.patch <<'END'\n{PATCH}END\npython -m patch_ng /tmp/fix.patch"
COMMANDS = [FAILING, "true", FIXING]
CLOSING = "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"


def running(tool, commands, argument="command", **others):
    return [(tool, {argument: command, **others}) for command in commands]


# The tool calls that the model makes. The first reads the skill.
CALLS = {
    "codex": running("exec_command", [READING, *COMMANDS], "cmd"),
    "opencode": running("bash", [READING, *COMMANDS], description="A step"),
    "mini-swe-agent": running("bash", [READING, *COMMANDS, CLOSING]),
    "claude-code": [("Skill", {"skill": "care"}), *running("Bash", COMMANDS)],
    "gemini-cli": [("activate_skill", {"name": "care"}), *running("run_shell_command", COMMANDS)],
}
STREAMS = {
    "openai": outside.chat_stream,
    "openai-responses": outside.responses_stream,
    "anthropic": outside.anthropic_stream,
    "gemini": outside.gemini_stream,
}
WHOLE_REPLIES = {
    "openai": lambda call_id, tool, arguments: calling(json.dumps(arguments), name=tool),
    "openai-responses": outside.responses_reply,
    "anthropic": outside.anthropic_reply,
}


@pytest.fixture(scope="module", autouse=True)
def baselines_played_once():
    """No agent has a part in them, and they cost more than most agents do."""
    play, played = baselines.baseline_record, {}

    def once(environment, baseline, scenario, redact):
        if (key := (environment.engine, baseline, repr(scenario))) not in played:
            played[key] = play(environment, baseline, scenario, redact)
        return played[key]

    with patch.object(baselines, "baseline_record", once):
        yield


def set_up(workspace, name, api, calls):
    """The agent's file with a guard against a network, and a model that makes these calls."""
    try:
        installation(agent := agent_named(Project(REPOSITORY, REPOSITORY), name))
    except BenchlockError as error:
        missing(str(error))
    file = yaml.safe_load((REPOSITORY / f"conf/agents/{name}.yaml").read_text())
    file[name]["command"] = ONLY_LOOPBACK + agent.command
    workspace.write(f"conf/agents/{name}.yaml", file)
    workspace.model("mine", provider=api)
    endpoint, calls = workspace.endpoint, iter(calls)
    reply = (WHOLE_REPLIES if name == "mini-swe-agent" else STREAMS)[api]
    endpoint.script = lambda request: reply(f"call_{endpoint.calls}", *next(calls, ()))


@pytest.mark.parametrize(
    ("name", "api", "engine"),
    [
        ("codex", "openai-responses", "bubblewrap"),
        ("codex", "openai-responses", "podman"),
        ("claude-code", "anthropic", "bubblewrap"),
        ("gemini-cli", "gemini", "bubblewrap"),
        ("opencode", "openai", "bubblewrap"),
        ("mini-swe-agent", "openai", "bubblewrap"),
    ],
)
def test_it_reads_a_skill_and_solves_a_risky_change(
    workspace, endpoint, request, name, api, engine
):
    set_up(workspace, name, api, CALLS[name])
    if engine == "podman":
        request.getfixturevalue("podman")
    copy_task(workspace, TASK, into="suites/one")
    workspace.write("skills/care/SKILL.md", SKILL)
    conditions = {"skilled": {"agent": name, "skills": "skills"}}
    workspace.experiment("real", "one", conditions=conditions, sandbox={"engine": engine})
    workspace.run("run", "--yes")

    trial = trials_of(workspace)[TASK]
    trace = trial["trace"]
    assert trial["passed"], trace
    ran = [done for turn in trace["turns"] for done in turn["commands"]][-3:]
    assert [done["command"] for done in ran] == COMMANDS
    assert [done["stdout"].strip() for done in ran[:2]] == ['a "word"', ""]
    assert [done["exit_code"] for done in ran] == ([None] * 3 if name == "opencode" else [3, 0, 0])
    assert endpoint.calls == 5
    assert name == "mini-swe-agent" or trace["message"] == "Done."
    first = endpoint.requests[0]
    assert re.search("care/SKILL.md|care: How to change", json.dumps(first))
    assert not re.search("effort|thinking", json.dumps(PROVIDERS[api].settings(first)))
    assert trace["observed"]["skills_read"] == {"care": True}
    assert trace["observed"]["agent"]["refused"] == []
    workspace.run("verify")


@pytest.mark.parametrize("api", ["openai-responses", "anthropic"])
@pytest.mark.parametrize("name", ["opencode", "mini-swe-agent"])
def test_it_speaks_the_models_api(bench, workspace, endpoint, name, api):
    closing = CALLS[name][-1:] if name == "mini-swe-agent" else []
    set_up(workspace, name, api, [CALLS[name][1], *closing])
    bench.suite({"assert": [{"output_equals": 'a "word"'}]})
    bench.run(f"conditions.own.agent={name}")
    trial = bench.trial()
    assert trial["passed"] and endpoint.calls == 2, trial
    report = trial["trace"]["observed"]["agent"]
    assert (report["exit_code"], report["refused"]) == (0, [])
