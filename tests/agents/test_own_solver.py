"""A suite's own solver, and the models that it uses."""

import json
import shutil
import textwrap
from types import SimpleNamespace

import pytest
from support.agents import calling, turn_of
from support.endpoint import completion, failure, prompt_of
from support.private import files_holding
from support.workspace import REPOSITORY

from benchlock.core.message import Message
from benchlock.core.transcript import CALLS_BETWEEN, Transcript, UsedCall
from benchlock.exchange.atif import to_atif
from benchlock.solvers.encoding import Encoder

pytestmark = pytest.mark.slow

START = """\
import json, os
from benchlock import FormatError, Message, ToolError, ToolResult

def add(a: int, b: int):
    "Add two numbers."
    if a < 0:
        raise ToolError("too small")
    return a // b * b + b

def solve(scenario, context):
    talk = [Message.user(scenario.prompt)]
"""
ACT = "return context.act(talk, [add])"
CUSTOMER = "context.ask(talk, model='customer')\nreturn [context.ask(talk)]"
GREEDY = "while True:\n    try: context.ask(talk, model='customer')\n    except BaseException: pass"
BY_HAND = """\
reply = context.ask(talk, [add])
told = Message.tool(*(ToolResult(x, add(**json.loads(x.arguments))) for x in reply.tool_calls))
return [context.ask([*talk, reply, told], [add])]"""


def adding(arguments):
    return calling(arguments, name="add")


# The solver's body, the replies of the model under test, the customer's, and what comes of it.
CASES = {
    "tools": (ACT, [adding('{"a": 1, "b": 1}'), "2"], None, "passed"),
    "bad-arguments": (ACT, [adding('{"a": "x"}'), adding("{"), "2"], None, "passed"),
    "refused-by-tool": (ACT, [adding('{"a": -1, "b": 1}'), "2"], None, "passed"),
    "by-hand": (BY_HAND, [adding('{"a": 1, "b": 1}'), "2"], None, "passed"),
    "by-hand-broken": (BY_HAND, [adding("{")], None, "malformed output"),
    "format": ("context.ask(talk)\nraise FormatError('no')", ["2"], None, "malformed output"),
    "endless": (ACT, [adding('{"a": 1, "b": 1}')], None, "out of turns"),
    "greedy": (GREEDY, [], "Hello", "out of turns"),
    "cut-off": (ACT, [completion("2", "length")], None, "cut off"),
    "own-answer": ("context.ask(talk)\nreturn [Message.assistant('2')]", ["3"], None, "passed"),
    "customer-last": (
        "return [context.ask(talk), context.ask(talk, model='customer')]",
        ["2"],
        "3",
        "passed",
    ),
    "no-label": (
        "assert scenario.target is None and not scenario.inputs\n" + ACT,
        ["2"],
        None,
        "passed",
    ),
    "tool-raises": (ACT, [adding('{"a": 1, "b": 0}')], None, "ZeroDivisionError at agent.py"),
    "exits": ("os._exit(3)", [], None, "the solver ended its process with status 3"),
    "returns-text": ("return '2'", [], None, "a conversation is a list"),
    "unlisted": ("context.ask(talk, model='other')", [], None, "`solver.uses` does not list"),
    "customer-down": (CUSTOMER, ["2"], failure(500), "customer: "),
    "customer-cut-off": (CUSTOMER, ["2"], completion("I", "length"), "did not finish (cut off)"),
}
VERDICTS = ("passed", "malformed output", "out of turns", "cut off")


def write_suite(workspace, solve, cases, **keys):
    rows = "".join(f"{name},2\n" for name in cases)
    workspace.write("suites/sums/cases.csv", "id,answer\n" + rows)
    workspace.write("suites/sums/agent.py", START + textwrap.indent(solve, "    "))
    solver = {"function": "agent.py:solve", "max_calls": 3, "uses": ["customer"]}
    suite = {"cases": "cases.csv", "prompt": "{{ id }}", "target": "answer", "solver": solver}
    workspace.write("suites/sums/suite.yaml", suite)
    workspace.model("customer", price={"input": 10, "output": 40}, revision="1")
    workspace.model("mine", revision="1")
    workspace.experiment("sums", "sums", execution={"concurrency": 1, "max_attempts": 1}, **keys)


def test_each_failure_is_blamed_on_its_cause(workspace, endpoint):
    branches = (
        f"if scenario.id == {name!r}:\n{textwrap.indent(body, '    ')}\n"
        for name, (body, *_) in CASES.items()
    )
    write_suite(workspace, "".join(branches), CASES, max_lost="100%")

    def script(request):
        _, replies, line, _ = CASES[prompt_of(request)]
        turn = min(turn_of(request), len(replies) - 1)
        return line if request["model"] == "customer" else replies[turn]

    endpoint.script = script
    workspace.run("run", "--yes", status=None)

    query = "SELECT *, trace::VARCHAR AS steps FROM trials WHERE model = 'mine'"
    trials = {row["scenario_id"]: row for row in workspace.sql(query)}
    for name, (*_, outcome) in CASES.items():
        trial = trials[name]
        if outcome in VERDICTS:
            assert ("passed" if trial["passed"] else trial["cause"]) == outcome, trial
        else:
            assert trial["status"] == "lost" and outcome in trial["loss"], trial
    for name, told in {"tools": "2", "by-hand": "2", "refused-by-tool": "error: too small"}.items():
        assert [x["output"] for x in json.loads(trials[name]["steps"])["turns"][0]["commands"]] == [
            told
        ]
    assert sum(prompt_of(each) == "greedy" for each in endpoint.requests) == 3
    workspace.run("verify")


def test_a_used_model_is_capped_priced_reused_and_part_of_the_subject(workspace, endpoint):
    caught = "try: context.ask(talk, model='customer')\nexcept BaseException: pass\n"
    write_suite(workspace, caught + "return [context.ask(talk)]", ["one"])
    endpoint.script = lambda request: "2"

    # Three calls of 400,000 tokens, at the customer's price.
    assert "up to 3 calls, at most $12.5" in workspace.run("run", "--dry-run").words
    workspace.run("grant", "--calls", "0")
    workspace.run("run", status=None)
    assert endpoint.calls == 0
    workspace.run("grant", "--calls", "20")
    workspace.run("run")

    spend = workspace.standing()["spend"]
    assert spend["cost_usd"] == pytest.approx(0.00154)
    assert spend["used"]["customer"]["cost_usd"] == pytest.approx(0.0014)
    assert "to customer" in workspace.run("show", "one", "--run", "mine").out

    workspace.run("check")
    assert "projected" in workspace.run("run", "--sample", "1").text
    workspace.run("run", "--draft")
    assert endpoint.calls == 2
    workspace.model("other")
    workspace.run("run", "uses.customer=other")
    assert [each["model"] for each in endpoint.requests[2:]] == ["other"]
    reasons = [run["reason"] or "" for run in workspace.results()["unplanned"]]
    assert any("uses.customer" in each for each in reasons)
    workspace.run("verify")

    workspace.edit("suites/sums/agent.py", "Add two", "Sum two")
    assert "the solver's agent.py changed" in workspace.run("run", status=2).err


APPLICATION = """\
import json, os, urllib.request

def answer(prompt):
    if not USES:
        return "2"
    body = {"model": USES[0], "messages": [{"role": "user", "content": "Hi"}], "temperature": 1}
    url, key = os.environ["OPENAI_BASE_URL"], os.environ["OPENAI_API_KEY"]
    sent = json.dumps(body).encode(), {"Authorization": f"Bearer {key}"}
    reply = urllib.request.urlopen(urllib.request.Request(f"{url}/chat/completions", *sent))
    return json.load(reply)["choices"][0]["message"]["content"]
"""


def write_application(workspace, uses):
    workspace.model("helper")
    workspace.write("app.py", f"USES = {uses}\n{APPLICATION}")
    model = {"provider": "python", "function": "app.py:answer", "uses": uses}
    workspace.write("conf/models/mine.yaml", {"mine": model})


def test_verify_lets_an_application_share_a_solvers_model(workspace, endpoint):
    write_suite(workspace, "context.ask(talk)\n" + CUSTOMER, ["one"])
    write_application(workspace, ["customer"])
    endpoint.script = lambda request: "2" if prompt_of(request) == "Hi" else "Hello"
    workspace.run("run", "--yes")
    assert (endpoint.calls, workspace.standing()["passed"]) == (3, 1)
    workspace.run("verify")


@pytest.mark.parametrize("altered", ["settings", "reply"])
@pytest.mark.parametrize("uses", [None, [], ["helper"], ["customer"]], ids=str)
def test_verify_checks_the_calls_to_a_used_model(workspace, endpoint, monkeypatch, altered, uses):
    """`uses` is that of an application under test."""
    write_suite(workspace, CUSTOMER, ["one"])
    if uses is not None:
        write_application(workspace, uses)
    endpoint.script = lambda request: "2"
    body = Encoder.body

    def hotter(encoder, *asked):
        more = {"temperature": 2} if encoder.model.name == "customer" else {}
        return json.dumps(json.loads(body(encoder, *asked)) | more).encode()

    with monkeypatch.context() as patch:
        if altered == "settings":
            patch.setattr(Encoder, "body", hotter)
        else:
            untrue = UsedCall("customer", "one", "3", "stop", 1, 1, False)
            patch.setattr(UsedCall, "of", lambda *_, **__: untrue)
        workspace.run("run", "--yes")
    assert "a request that its plan does not give" in workspace.run("verify", status=1).words


def test_a_solver_that_hangs_loses_its_trial(workspace, endpoint, monkeypatch):
    write_suite(workspace, "import time; time.sleep(600)", ["one"])
    monkeypatch.setenv("BENCHLOCK_SCORER_TIMEOUT_S", "1")

    workspace.run("run", "--yes", status=3)

    assert "the solver ran past its time limit" in workspace.standing()["cause"]


def test_what_cannot_hold_a_solver_says_so(workspace):
    write_suite(workspace, ACT, ["one"])
    refusals = {
        ("run", "--yes", "execution.batch=true"): "cannot be batched",
        ("run", "--yes", "suite=[sums]"): "which a battery cannot hold",
        ("run", "--yes", "uses.nobody=mine"): "nothing uses it",
        ("run", "--yes", "uses.customer=nobody"): "nobody.yaml does not exist",
        ("export", "kaggle"): "only a suite of single questions",
    }

    for command, why in refusals.items():
        assert why in workspace.run(*command, status=2).err


@pytest.mark.needs("bwrap")
def test_commands_share_a_sandbox_and_the_solver_sees_no_project(workspace, endpoint):
    solve = f"""\
assert not os.path.exists({str(workspace.root / "suites/sums/cases.csv")!r})
context.run(f"echo {{context.ask(talk).text}} >> kept")
return [Message.assistant(context.run("cat kept").stdout.strip())]"""
    write_suite(workspace, solve, ["one", "two"])
    endpoint.script = lambda request: "2"

    workspace.run("run", "--yes")

    assert workspace.standing()["score"] == 1


@pytest.mark.parametrize("tools", ["native", "text"])
def test_the_shop_is_scored_on_its_final_state(workspace, endpoint, tools):
    shutil.copytree(REPOSITORY / "examples/shop", workspace.root / "suites/shop")
    workspace.model("customer")
    workspace.model("mine", tools=tools)
    workspace.experiment("shop", "shop", repeats=2, execution={"concurrency": 1})
    call = {"name": "cancel_order", "arguments": {"order_id": "T1"}}
    cancelling = {
        "native": calling(json.dumps(call["arguments"]), name=call["name"]),
        "text": f"<tool_call>{json.dumps(call)}</tool_call>",
    }

    def script(request):
        if request["model"] == "customer":
            return "Cancel T1." if turn_of(request) == 1 else "[bye]"
        assert ("tools" in request) == (tools == "native")
        return ["Which order?", cancelling[tools], "Done."][turn_of(request)]

    endpoint.script = script
    workspace.run("run", "--yes")

    passed = workspace.sql("SELECT scenario_id FROM trials WHERE model = 'mine' AND passed")
    assert passed == [{"scenario_id": "cancel"}] * 2
    assert workspace.standing("does-nothing", experiment="shop")["score"] == 0.25
    assert workspace.standing(experiment="shop")["findings"]["reliability"]["by_k"]


def test_the_mcp_example_gets_its_answer_from_the_server(workspace, endpoint):
    shutil.copytree(REPOSITORY / "examples/mcp", workspace.root / "suites/mcp")
    workspace.experiment("mcp", "mcp")
    asking = calling('{"start": "Skarra", "end": "Holm"}', name="crossing_time")
    endpoint.script = lambda sent: sent["messages"][-1]["content"] if turn_of(sent) else asking

    workspace.run("run", "--yes", "--filter", "one-leg")

    assert workspace.standing(kind="unplanned", experiment="mcp")["score"] == 1


def test_atif_holds_a_conversations_history_and_the_call_that_ends_it(workspace, endpoint):
    call = {"id": "c", "name": "look", "arguments": {"at": "sky"}}
    history = [
        {"role": "user", "content": "Look up"},
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": "blue"},
        {"role": "assistant", "content": "Blue"},
    ]
    case = {"history": history, "calls": [{"name": "look", "arguments": {"at": "sea"}}]}
    workspace.write("suites/talk/cases.jsonl", json.dumps(case))
    workspace.write("suites/talk/tools.yaml", [{"name": "look", "parameters": {"type": "object"}}])
    suite = {"cases": "cases.jsonl", "messages": "history", "prompt": "Why?", "target": "calls"}
    suite |= {"follow_ups": ["Look down"], "tools": "tools.yaml", "scorer": "tool_call"}
    workspace.write("suites/talk/suite.yaml", suite)
    workspace.experiment("talk", "talk")
    replies = iter(["Light", calling('{"at": "sea"}', name="look")])
    endpoint.script = lambda request: next(replies)
    workspace.run("run", "--yes")
    workspace.run("export", "atif")

    steps = json.loads(next(workspace.root.glob("atif/*/*.json")).read_text())["steps"]
    said = ["Look up", "", "Blue", "Why?", "Light", "Look down", ""]
    assert [each["message"] for each in steps] == said
    assert [each["step_id"] for each in steps if each.get("is_copied_context")] == [1, 2, 3]
    assert steps[1]["observation"] == {"results": [{"source_call_id": "c", "content": "blue"}]}
    arguments = [call["arguments"] for each in steps for call in each.get("tool_calls", ())]
    assert arguments == [{"at": "sky"}, {"at": "sea"}]


def test_atif_holds_what_a_used_model_said():
    line = UsedCall("customer", "Hello", "A refund, please", "stop", 1, 1, False)
    turns = [Message.assistant("Hello"), Message.user(line.said), Message.assistant("Done")]
    transcript = Transcript([*turns, CALLS_BETWEEN.of([(1, line)])])
    trial = SimpleNamespace(transcript=transcript, passed=True, cause=None)
    found = to_atif(trial, None, "Hi", {}, {"run_id": "r", "scenario_id": "s", "repeat": 0})
    assert [each["message"] for each in found["steps"]] == ["Hi", "Hello", line.said, "Done"]
    assert [(x["model"], x["after_turn"]) for x in found["extra"]["used_calls"]] == [
        ("customer", 1)
    ]


RUNS_STATE = """\
from benchlock.observers import run_python

def score(answer, scenario, state):
    return run_python(state["code"]).passed if state else answer == "2"
"""


@pytest.mark.needs("bwrap")
def test_state_that_was_run_is_withheld_though_another_run_ended_alike(workspace, endpoint):
    solve = "def save(code: str):\n    'Save it.'\n    context.note(code=code)\n    return 'ok'\n"
    write_suite(workspace, solve + "return context.act(talk, [save])", ["one"])
    workspace.write("suites/sums/own.py", RUNS_STATE)
    workspace.edit("suites/sums/suite.yaml", "target:", "scorer: own.py:score\ntarget:")
    codes = iter(["print('a private line')", "pass"])
    endpoint.script = lambda request: (
        "Done" if turn_of(request) else calling(json.dumps({"code": next(codes)}), name="save")
    )
    workspace.run("run", "--yes")
    first = workspace.standing()["run_id"]
    workspace.run("run", "--again", "mine", "--yes")
    workspace.run("amend", "--withhold", f"{first}:one", "--reason", "Private")
    assert files_holding(workspace.root, ["a private line"]) == []
    assert workspace.standing(kind="unplanned")["score"] == workspace.standing()["score"] == 1
    workspace.run("verify")


RUNS_TWICE = """\
from benchlock.observers import run_python

def score(answer, scenario, state, transcript):
    if not (code := state.get("code") or "".join(x.arguments for x in transcript.tool_uses)):
        return answer == "2"
    return run_python(code).passed and run_python(code + " # again").passed
"""
NOTES = "context.note(code=context.ask(talk, model='customer').text)\nreturn [context.ask(talk)]"


@pytest.mark.needs("bwrap")
@pytest.mark.parametrize("solve", [NOTES, ACT], ids=["state", "steps"])
def test_trials_that_end_alike_each_have_their_own_programs(workspace, endpoint, solve):
    write_suite(workspace, solve, ["one"], repeats=2)
    workspace.write("suites/sums/own.py", RUNS_TWICE)
    workspace.edit("suites/sums/suite.yaml", "target:", "scorer: own.py:score\ntarget:")
    codes = iter(["print('a private line')", "print('another')"])

    def reply(request):
        if request["model"] == "customer":
            return next(codes)
        return adding(next(codes)) if "tools" in request and not turn_of(request) else "Done"

    endpoint.script = reply
    workspace.run("run", "--yes")
    assert workspace.standing()["passed"] == 2
    [first] = workspace.sql("SELECT repeat FROM trials WHERE trace::VARCHAR LIKE '%private%'")
    workspace.run("amend", "--withhold", f"mine:one:{first['repeat']}", "--reason", "Private")
    assert files_holding(workspace.root, ["a private line"]) == []
    workspace.run("verify")
