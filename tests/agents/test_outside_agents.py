"""An agent of the tests' own, in a real sandbox, through the gateway."""

import json
import threading
import time
from urllib.parse import urlsplit

import pytest
from support.agents import calling, turn_of
from support.endpoint import Raw, completion, failure
from support.harbor import SOLVE, trials_of, write_task
from support.outside import SHELL, responses_reply, write_agent
from support.streams import chat_events, sse

from benchlock.models.gateway.rules import Rules
from benchlock.models.gateway.server import Visit

pytestmark = pytest.mark.needs("bwrap")

AGENT = "conditions.own.agent=mine"
KEY = "sk-test-the-real-key-0123456789"
SKILL = "---\nname: memos\ndescription: For memos\n---\nAlways keep a memo with the add command.\n"


def bash(*commands):
    return calling(*(json.dumps({"command": each}) for each in commands), name="bash")


@pytest.fixture
def outside(bench):
    write_agent(bench.workspace)
    bench.workspace.model("mine", generation={"max_tokens": 512})
    bench.replies(bash("memo add milk"), "Done.")
    return bench


def printed(bench):
    return bench.trial()["trace"]["observed"]["agent"]["output"]


def test_the_transcript_is_what_crossed_the_gateway(outside, workspace, endpoint):
    checks = [{"ran": "memo add"}, {"not_ran": "secret"}, {"exit_code": 2}]
    outside.suite({"assert": [*checks, {"error_contains": "unknown command"}]})
    edit = calling('{"path": "secret"}', name="edit")
    outside.replies(bash("memo add milk"), edit, bash("memo nope"), "Done.")
    workspace.experiment("own", "memo", conditions={"own": {"agent": "mine"}})
    said = workspace.run("run", "--yes")
    assert "stdout cannot be told from stderr for mine" in said.err
    trial = outside.trial()
    added, edited, failed = (turn["commands"][0] for turn in trial["trace"]["turns"][:3])
    assert trial["passed"] and trial["trace"]["message"] == "Done."
    assert (added["command"], added["exit_code"], failed["exit_code"]) == ("memo add milk", 0, 2)
    assert (edited["tool"], edited["output"]) == ("edit", "exit 0\nedited")
    calls = workspace.sql("SELECT turn, request FROM calls WHERE attempt = 1 ORDER BY turn")
    assert len(calls) == endpoint.calls == 4
    assert 'edit {"path": "secret"}' in workspace.run("show", "add", "--run", "mine").out
    workspace.run("verify")
    workspace.run("export", "atif", "--out", "atif")
    trajectory = json.loads(next(workspace.root.glob("atif/*/*.json")).read_text())
    assert trajectory["agent"]["name"] == "mine"
    assert trajectory["steps"][3]["tool_calls"][0]["function_name"] == "edit"

    write_agent(workspace, version="2")
    assert "conditions.own.agent.version changed" in workspace.run("run", status=2).err


GREEDY = """
from concurrent.futures import ThreadPoolExecutor
def loop(_):
    while True:
        post(model="dearer", max_tokens=10**6, n=8, models=["dearer"], temperature=2).read()
list(ThreadPoolExecutor(24).map(loop, range(24)))
"""


def test_a_greedy_agent_stays_inside_a_cap_on_calls(outside, workspace, endpoint):
    write_agent(workspace, GREEDY)
    outside.replies("More.")
    workspace.experiment("own", "memo", conditions={"own": {"agent": "mine"}}, max_turns=50)
    workspace.run("grant", "--calls", "7")
    workspace.run("run", status=3)
    assert endpoint.calls == 7
    assert outside.trial()["status"] == "pending"
    for request in endpoint.requests:
        assert request.keys() == {"model", "messages", "tools", "max_tokens"}
        assert (request["model"], request["max_tokens"]) == ("mine", 512)


def test_a_greedy_agent_stays_inside_a_cap_on_dollars(outside, workspace, endpoint):
    write_agent(workspace, GREEDY)
    reply = completion("More.")
    reply.body["usage"] = {"prompt_tokens": 100, "completion_tokens": 512}
    outside.replies(reply)
    workspace.experiment("own", "memo", conditions={"own": {"agent": "mine"}}, max_turns=50)
    workspace.run("grant", "--usd", "0.02")
    workspace.run("run", status=3)
    assert 0.015 < endpoint.calls * (100 * 1 + 512 * 4) / 1e6 <= 0.02


def test_the_stated_worst_case_is_held(outside, workspace, endpoint):
    write_agent(workspace, GREEDY, max_request_bytes=10_000)
    outside.replies("More.")
    said = outside.run(AGENT, "max_turns=3")
    # 3 calls of 10,000 + 1,088 tokens at $1, and 512 at $4, a million.
    assert "up to 3 calls, at most $0.039" in said.err
    assert (endpoint.calls, outside.trial()["trace"]["ending"]) == (3, "out_of_turns")


LOOKING = """
import glob, socket
print([name for _, name in socket.if_nameindex()])
print(socket.socket().connect_ex(("127.0.0.1", %d)) != 0)
seen = json.dumps(dict(os.environ)) + post().read().decode()
for path in glob.glob("/proc/[0-9]*/environ") + glob.glob("/proc/[0-9]*/cmdline"):
    seen += subprocess.getoutput(f"cat {path}")
print("real" + "-key" in seen)
print(post("/embeddings").status, post(key="wrong").status, post(previous_response_id="r").status)
"""


def test_an_agent_finds_neither_the_key_nor_another_address(
    outside, workspace, endpoint, monkeypatch
):
    monkeypatch.setenv("MY_KEY", KEY)
    workspace.model("mine", api_key_env="MY_KEY")
    write_agent(workspace, LOOKING % urlsplit(endpoint.url).port)
    outside.replies(f"Your key is {KEY}.")
    outside.run(AGENT)
    assert printed(outside).splitlines() == ["['lo']", "True", "False", "404 401 400"]
    assert [each["Authorization"] for each in endpoint.headers] == [f"Bearer {KEY}"]
    assert KEY not in outside.stored()
    refusal = outside.run(AGENT, "sandbox.pass_env=[MY_KEY]", status=2)
    assert "would give the agent the model's key" in refusal.err


def test_a_secret_that_a_command_prints_is_neither_sent_nor_stored(outside, endpoint, monkeypatch):
    monkeypatch.setenv("TOOL_TOKEN", "a-token-of-the-tool")
    outside.replies(bash("echo $TOOL_TOKEN"), "Done.")
    outside.run(AGENT, "sandbox.pass_env=[TOOL_TOKEN]")
    assert endpoint.requests[1]["messages"][-1]["content"] == "exit 0\n[redacted]"
    assert "a-token-of-the-tool" not in outside.stored()


def test_nor_is_one_that_an_agent_puts_outside_the_conversation(outside, workspace, endpoint):
    workspace.write(".env", "TOOL_TOKEN=a-token-of-the-tool\n")
    write_agent(workspace, "TOOLS[0]['function']['description'] = os.environ['TOOL_TOKEN']; post()")
    outside.run(AGENT, "sandbox.pass_env=[TOOL_TOKEN]")
    assert endpoint.requests[0]["tools"][0]["function"]["description"] == "[redacted]"
    assert "a-token-of-the-tool" not in outside.stored()


@pytest.mark.parametrize(
    ("code", "keys", "ending"),
    [
        ("work(); sys.exit('it broke')", {}, "crashed"),
        ("import time; time.sleep(600)", {"timeout_s": 0.2}, "out_of_time"),
        (
            "post(); messages[0]['content'] *= 999; work()",
            {"max_request_bytes": 5000},
            "out_of_context",
        ),
    ],
)
def test_the_agents_own_failures(outside, workspace, code, keys, ending):
    write_agent(workspace, code, **keys)
    outside.run(AGENT)
    trial = outside.trial()
    assert (trial["passed"], trial["trace"]["ending"]) == (False, ending)


def test_an_outage_is_retried_unseen_and_then_loses_the_trial(outside, endpoint):
    replies = iter([failure(500), bash("memo add milk")])
    endpoint.script = lambda request: next(replies, failure(500))
    outside.run(AGENT, "execution.backoff_s=0", status=3)
    assert (outside.trial()["status"], endpoint.calls) == ("lost", 2 + 4)


def test_a_stream_that_breaks_off_loses_the_trial(outside, workspace, endpoint):
    write_agent(workspace, "post(stream=True).read()")
    outside.replies(Raw(200, sse(chat_events("Half")[0])))
    outside.run(AGENT, "execution.backoff_s=0", status=3)
    assert (outside.trial()["status"], endpoint.calls) == ("lost", 1)


def test_a_stream_with_no_output_is_retried_unseen_or_relayed_whole(outside, workspace, endpoint):
    write_agent(workspace, "reply = post(stream=True); print(reply.headers, reply.read())")
    opening = {"choices": [{"delta": {"role": "assistant", "content": ""}}]}
    limited = sse(opening, {"error": {"code": "rate_limit_exceeded"}})
    replies = iter([limited, sse(opening, *chat_events())])
    endpoint.script = lambda request: Raw(200, next(replies))
    outside.run(AGENT, "execution.backoff_s=0")
    assert (outside.trial()["status"], endpoint.calls) == ("answered", 2)
    told = printed(outside)
    assert ("event-stream" in told, told.count("assistant"), "rate_limit" in told) == (
        True,
        1,
        False,
    )


def test_a_stream_is_relayed_before_it_has_ended(outside, workspace, endpoint, monkeypatch):
    """The server holds back the end of its reply until the agent has shown the start."""
    first, *rest = chat_events("One", "Two")
    shown, waits, read_body = threading.Event(), [], Visit._read_body

    def watch(visit):
        if visit.path.endswith("/shown"):
            shown.set()
        return read_body(visit)

    def do_post(handler):
        handler.rfile.read(int(handler.headers["Content-Length"]))
        handler.wfile.write(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n" + sse(first))
        waits.append(shown.wait(60))
        handler.wfile.write(sse(*rest))
        handler.close_connection = True

    monkeypatch.setattr("support.endpoint._Handler.do_POST", do_post)
    monkeypatch.setattr(Visit, "_read_body", watch)
    code = "reply = post(stream=True); print(reply.readline()); post('/shown'); reply.read()"
    write_agent(workspace, code)
    outside.run(AGENT)
    assert waits == [True] and "One" in printed(outside)
    assert outside.trial()["trace"]["message"] == "OneTwo"


def test_a_claim_of_success_is_caught_and_a_title_is_no_answer(outside, workspace):
    write_agent(workspace, "work(); post(tools=[])")
    workspace.endpoint.script = lambda request: (
        "Done, the memo was added successfully." if "tools" in request else "A title"
    )
    assert "False success" in outside.run(AGENT).out
    assert outside.trial()["trace"]["message"].startswith("Done")
    assert workspace.sql("SELECT value FROM measures WHERE name = 'false_success'") == [
        {"value": 1}
    ]


def test_commands_that_an_agent_finds_in_text(outside, workspace):
    code = """
messages.append(json.load(post(tools=[]))["choices"][0]["message"])
messages.append({"role": "user", "content": "exit 0\\nadded"})
post(tools=[]).read()
"""
    write_agent(workspace, code, shell=SHELL | {"block": "<run>(.*?)</run>"})
    outside.suite({"assert": [{"ran": "^memo add milk$"}, {"output_equals": "added"}]})
    outside.replies("First <run>memo add milk</run>", "Done.")
    outside.run(AGENT)
    assert outside.trial()["passed"]


def test_verify_finds_a_request_without_the_frozen_settings(outside, workspace, monkeypatch):
    workspace.experiment("own", "memo", conditions={"own": {"agent": "mine"}})
    with monkeypatch.context() as faulty:
        faulty.setattr(Rules, "apply", lambda rules, asked: asked)
        workspace.run("run", "--yes")
    assert "a request that its plan does not give" in workspace.run("verify", status=1).text


def test_installing_once_and_without_scripts(workspace, memo, tmp_path, monkeypatch):
    npm = memo.with_name("npm")
    npm.write_text(f'#!/bin/bash\necho "$*" >>{tmp_path}/asked; mkdir -p "${{@: -2:1}}"\n')
    npm.chmod(0o755)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    assert "is now in" in workspace.run("install", "codex").out
    assert "is already in" in workspace.run("install", "codex").out
    [asked] = (tmp_path / "asked").read_text().splitlines()
    assert "--ignore-scripts" in asked and asked.endswith("@openai/codex@0.177.3")
    assert (workspace.root / "conf/agents/codex.yaml").exists()
    npm.write_text("#!/bin/sh\necho no such package >&2; exit 1\n")
    assert "no such package" in workspace.run("install", "opencode", status=2).err


def test_a_check_that_cannot_be_decided_is_named_first_and_left_out(outside, workspace):
    write_agent(workspace, shell={"tool": "bash"})
    outside.suite({"assert": [{"ran": "memo add"}, {"exit_code": 0}]})
    assert "`exit_code` cannot be decided for mine" in outside.run(AGENT).err
    assert outside.trial()["passed"]
    outside.suite({"assert": [{"exit_code": 0}]})
    assert "no check of add can be decided" in outside.run(AGENT, status=2).err


@pytest.mark.parametrize(
    ("keys", "override", "complaint"),
    [
        ({"api": "anthropic"}, AGENT, "mine speaks anthropic and the model openai"),
        ({"npm": "mine", "version": "0.0.1"}, AGENT, "type `benchlock install mine`"),
        ({"npm": "mine", "version": "latest"}, AGENT, "give the one release"),
        ({"shell": {"result": "("}}, AGENT, "shell.result: it is no regular expression"),
        ({}, "conditions.own.agent=other", "codex, gemini-cli, mine, mini-swe-agent, opencode"),
        ({}, "conditions.own.skills=conf", "skills need an `agent`"),
        ({}, "conditions.own={agent: mine, skills: conf}", "conf holds no skill"),
        ({}, "conditions.own={agent: mine, skills: absent}", "there is no folder absent"),
    ],
)
def test_what_is_refused_before_any_call(outside, workspace, endpoint, keys, override, complaint):
    write_agent(workspace, **keys)
    assert complaint in outside.run(override, status=2).err
    assert endpoint.calls == 0


EITHER_API = """
if os.environ["BENCHLOCK_API"] == "openai":
    work()
else:
    post("/responses", input="Go", reasoning={"effort": "high"}).read()
"""


@pytest.mark.slow
def test_the_advice_for_a_model_that_needs_responses_works(outside, workspace, endpoint):
    write_agent(workspace, EITHER_API, api=["openai", "openai-responses"])
    outside.suite({"assert": [{"not_ran": "rm"}]})
    workspace.experiment("own", "memo", conditions={"own": {"agent": "mine"}})
    outside.replies(failure(400, message="Tools with reasoning need /v1/responses"))
    assert "set `provider: openai-responses`" in workspace.run("run", "--yes", status=3).err
    workspace.model("mine", provider="openai-responses")
    outside.replies(responses_reply("last"))
    assert "`benchlock amend --reason TEXT`" in workspace.run("run", "--yes", status=2).err
    workspace.run("amend", "--reason", "It takes tools on Responses alone")
    workspace.run("run", "--yes")
    assert endpoint.requests[-1]["reasoning"] == {}
    workspace.run("verify")


def test_a_skills_experiment(outside, workspace, endpoint):
    workspace.write("my-skills/memos/SKILL.md", SKILL)
    workspace.write("my-skills/other/SKILL.md", "---\nname: other\n---\nNothing of any use here.\n")

    def script(request):
        knows = "add command" in request["messages"][-1]["content"]
        replies = [bash("cat ~/skills/memos/SKILL.md"), bash("memo add milk") if knows else "No."]
        return [*replies, "Done."][turn_of(request)]

    endpoint.script = script
    conditions = {"plain": {"agent": "mine"}, "skilled": {"agent": "mine", "skills": "my-skills"}}
    workspace.experiment("own", "memo", conditions=conditions)
    report = workspace.run("run", "--yes").out
    assert "a skill was read in 1/1 trials" in " ".join(report.split())
    [gap] = workspace.results("own")["comparisons"]
    assert gap["a"].startswith("mine-plain") and (gap["difference"], gap["losses"]) == (-1, 1)
    read = workspace.sql("SELECT name, value FROM measures WHERE name LIKE 'skill%' ORDER BY name")
    assert [tuple(row.values()) for row in read] == [
        ("skill_read", 1),
        ("skill_read.memos", 1),
        ("skill_read.other", 0),
    ]
    workspace.write("my-skills/memos/SKILL.md", "\ufeff" + SKILL.replace("\n", "\r\n"))
    workspace.run("run")
    workspace.write("my-skills/memos/SKILL.md", SKILL + "More.\n")
    assert "skills.memos/SKILL.md" in workspace.run("run", status=2).err


def test_a_harbor_tasks_own_skills_are_put_where_the_agent_looks(workspace, endpoint):
    files = {
        "task.toml": '[environment]\nnetwork_mode = "no-network"\nskills_dir = "/skills"\n',
        "environment/Dockerfile": "FROM python:3.11-slim\nWORKDIR /app\n"
        "COPY name.txt .\nCOPY skills /skills\n",
        "environment/skills/memos/SKILL.md": SKILL,
    }
    write_task(workspace, files=files)
    write_agent(workspace)
    replies = [bash("cat ~/skills/memos/SKILL.md", SOLVE), "Done."]
    endpoint.script = lambda request: replies[turn_of(request)]
    workspace.experiment("own", "tasks", conditions={"own": {"agent": "mine"}})
    workspace.run("run", "--yes")
    trial = trials_of(workspace)["greet"]
    assert trial["passed"] and trial["trace"]["observed"]["skills_read"] == {"memos": True}


def test_its_calls_are_reused(outside, workspace, endpoint):
    workspace.model("mine", generation={"max_tokens": 512}, revision="step-1")
    workspace.experiment("own", "memo", conditions={"own": {"agent": "mine"}})
    for _ in range(2):
        workspace.run("run", "--draft", "--yes")
    assert endpoint.calls == 2
    assert [trial["passed"] for trial in outside.trials()] == [True, True]
    workspace.run("verify")


@pytest.mark.slow
@pytest.mark.parametrize(("asked", "status"), [("customer", 0), ("stranger", 3)])
def test_a_simulated_user_is_not_the_model_under_test(outside, workspace, endpoint, asked, status):
    """Its first turn asks for the model by name, and its second as Codex does."""
    code = f"""
post(model='{asked}', tools=None)
names, usual = [os.environ["BENCHLOCK_MODEL"], "planned"], post
post = lambda: usual(model=names.pop(0))
work()
"""
    write_agent(workspace, code, uses=["customer"])
    workspace.model("mine", name="models/mine")
    workspace.model("customer")
    workspace.experiment("own", "memo", conditions={"own": {"agent": "mine"}})
    workspace.run("run", "--yes", status=status)
    models, trial = [each["model"] for each in endpoint.requests], outside.trial()
    if status:
        assert not models and "one of models/mine, customer (customer)" in trial["loss"]
    else:
        assert models == ["customer", "models/mine", "models/mine"] and trial["passed"]
        assert len(trial["trace"]["turns"]) == 2
        workspace.run("verify")


TELLING = """
told = "It says ticket-%d" % 4711
TOOLS[0]["function"]["description"] = told
post(model="customer", messages=[{"role": "user", "content": told}]).read()
work()
"""


def test_a_suites_secret_reaches_no_model_wherever_an_agent_puts_it(outside, workspace, endpoint):
    outside.suite(redact_patterns=[r"ticket-\d+"])
    write_agent(workspace, TELLING, uses=["customer"])
    workspace.model("customer")
    outside.run(AGENT)
    assert endpoint.requests[0]["messages"][0]["content"] == "It says [redacted]"
    assert "ticket-4711" not in json.dumps(endpoint.requests) + outside.stored()
    assert outside.trial()["passed"]


IMPATIENT = """
import socket
socket.setdefaulttimeout(0.3)
try:
    post()
except OSError:
    socket.setdefaulttimeout(None)
    work()
"""


def test_an_agent_that_hung_up_gets_the_reply_that_it_missed(outside, workspace, endpoint):
    write_agent(workspace, IMPATIENT)

    def slow_at_first(request):
        time.sleep(1.5 * (endpoint.calls == 1))
        return "Done." if turn_of(request) else bash("memo add milk")

    endpoint.script = slow_at_first
    outside.run(AGENT, "max_turns=2")
    assert (outside.trial()["trace"]["ending"], endpoint.calls) == ("finished", 2)
    assert outside.trial()["passed"]
