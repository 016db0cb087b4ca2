"""The model calls inside an application: capped, recorded, reused, and made with no real key."""

import json
import os
import signal
import threading
import time
import venv
import zipfile
from contextlib import closing
from dataclasses import replace

import pytest
from support.endpoint import Raw, failure, prompt_of
from support.outside import streamed
from support.private import files_holding
from support.streams import chat_events, responses_events
from support.workspace import double

from benchlock.core.variables import variables
from benchlock.core.versions import DECODING, NEWEST
from benchlock.models.application import Application
from benchlock.models.processes import FunctionPool
from benchlock.runner import worker
from benchlock.runner.executors import ThreadExecutor

pytestmark = pytest.mark.slow

KEY = "sk-real-0123456789abcdefghij"
ON_AN_SDK = """
import os
from concurrent.futures import ThreadPoolExecutor
from dotenv import load_dotenv

load_dotenv(".env", override=True)
{client}

def answer(prompt):
    open("seen", "a").write(repr(os.environ) + client.api_key)
    try:
        with ThreadPoolExecutor(2) as pool:
            return list(pool.map(ask, [[{{"role": "user", "content": prompt}}]] * 5))[-1]
    except Exception:
        return "Sorry"
"""
CLIENTS = {
    "openai": """
import openai
client = openai.OpenAI()

def ask(messages):
    stream = client.chat.completions.create(model="m", messages=messages, stream=True)
    return "".join(chunk.choices[0].delta.content or "" for chunk in stream)
""",
    "anthropic": """
import anthropic
client = anthropic.Anthropic()

def ask(messages):
    return client.messages.create(model="m", messages=messages, max_tokens=50).content[0].text
""",
}
PLAIN = """
import json, os, threading, time, urllib.error, urllib.request

URL, KEY = os.environ["OPENAI_BASE_URL"], os.environ["OPENAI_API_KEY"]

def post(path, key=KEY, **body):
    headers = {"Authorization": f"Bearer {key}"}
    request = urllib.request.Request(URL + path, json.dumps(body).encode(), headers)
    try:
        return json.load(urllib.request.urlopen(request))
    except urllib.error.HTTPError as error:
        return json.load(error)

def ask(prompt, model="inner", **body):
    messages = [{"role": "user", "content": prompt}]
    reply = post("/chat/completions", model=model, messages=messages, **body)
    return reply["choices"][0]["message"]["content"] if "choices" in reply else "Sorry"
"""


def application(workspace, source, size=2, inner=None, **keys):
    workspace.write("app.py", source)
    model = {"provider": "python", "function": "app.py:answer", "concurrency": 1, "depends": []}
    workspace.write("conf/models/mine.yaml", {"mine": model | {"uses": ["inner"]} | keys})
    workspace.model("inner", **inner or {})
    workspace.doubling(size)


def trials(workspace, column):
    query = f"select {column} as it from trials where model = 'mine' order by scenario_id"
    return [row["it"] for row in workspace.sql(query)]


@pytest.mark.parametrize("sdk", CLIENTS)
def test_an_sdk_stays_in_the_allowance_resumes_and_has_no_key(
    workspace, endpoint, monkeypatch, sdk
):
    monkeypatch.delenv("PYTHON_DOTENV_DISABLED")
    variable = f"{sdk.upper()}_API_KEY"
    workspace.write(".env", f"{variable}={KEY}\nSPARE={KEY}\n")
    inner = {"provider": sdk, "api_key_env": variable}
    application(workspace, ON_AN_SDK.format(client=CLIENTS[sdk]), size=3, inner=inner)
    killed = threading.Event()

    def script(request):
        if endpoint.calls == 13:
            os.kill(process.pid, signal.SIGKILL)
            return killed.set()
        if sdk == "openai":
            return streamed(chat_events(double(request)))
        content = [{"type": "text", "text": double(request)}]
        usage = {"input_tokens": 100, "output_tokens": 10}
        return Raw(200, {"content": content, "stop_reason": "end_turn", "usage": usage})

    endpoint.script = script
    workspace.run("grant", "--calls", 4)
    workspace.run("run", status=3)
    assert endpoint.calls == 3  # The function's own call is the fourth.
    assert trials(workspace, "status") == ["pending"] * 3

    workspace.run("grant", "--calls", 30)
    process = workspace.spawn("run")
    printed = process.communicate(timeout=300)[1]
    assert killed.is_set() and f"the application set {variable}" in printed
    printed = workspace.run("run").words
    assert "mine was resumed, and did not buy again" in printed
    assert "Of that, to used models: 16 calls (inner 16)" in printed

    assert endpoint.calls == 15 + 1  # The one in flight at the kill was never answered.
    assert workspace.standing()["score"] == 1
    assert all(KEY in str(each) for each in endpoint.headers)
    assert KEY not in (workspace.root / "seen").read_text()
    assert "Call 5, to inner" in workspace.run("show", "1").out
    workspace.run("verify")


def test_calls_are_routed_priced_reused_and_swapped(workspace, endpoint):
    code = """
def answer(prompt):
    assert post("/embeddings", model="vectors-1", input=[prompt])["data"]
    return ask(prompt, temperature=0.7, top_p=0.5, max_tokens=9)
"""
    inner = {"revision": "1", "generation": {"top_p": 0.9}}
    application(workspace, PLAIN + code, inner=inner, uses=["inner", "vectors"])
    workspace.model("vectors", name="vectors-1", revision="1")
    vectors = Raw(200, {"data": [{"embedding": [0.5]}], "usage": {"prompt_tokens": 1000}})
    endpoint.script = lambda request: vectors if "input" in request else double(request)
    assert "up to 42 calls" in workspace.run("run", "--dry-run").words
    workspace.run("grant", "--usd", 100)
    workspace.run("run")

    assert endpoint.paths == ["/v1/embeddings", "/v1/chat/completions"] * 2
    sent = endpoint.requests[1]
    assert (sent["temperature"], sent["top_p"], sent["max_tokens"]) == (0.7, 0.9, 9)
    assert workspace.standing()["spend"]["cost_usd"] == pytest.approx(2 * (0.001 + 0.00014))

    workspace.edit("app.py", "return ask", "return '' + ask")
    workspace.run("run")
    assert endpoint.calls == 4
    workspace.run("run", "+uses.inner.name=larger")
    assert [each["model"] for each in endpoint.requests[4:]] == ["larger"] * 2
    assert [run["score"] for run in workspace.results()["unplanned"]] == [1, 1]
    assert workspace.results()["unplanned"][-1]["tag"] == "inner=larger"
    workspace.run("verify")


def test_async_clients_of_other_apis_land_in_their_own_trials(workspace, endpoint):
    code = """
import asyncio, openai
from google import genai

gemini, hasty = genai.Client(), openai.AsyncOpenAI(timeout=0.5, max_retries=20)

async def answer(prompt):
    await gemini.aio.models.embed_content(model="google", contents=prompt)
    first, second = await asyncio.gather(
        gemini.aio.models.generate_content(model="google", contents=prompt),
        hasty.responses.create(model="inner", input=prompt),
    )
    return f"{first.text}, {second.output_text}"
"""
    application(workspace, code, uses=["inner", "google"], concurrency=2)
    workspace.model("google", provider="gemini")
    checks = [{"type": "equals", "value": "Double {{ number }}, Double {{ number }}"}]
    checks.append({"type": "not-cost", "threshold": 0.0003})
    suite = {"cases": "cases.csv", "prompt": "Double {{ number }}", "assert": checks}
    workspace.write("suites/sums/suite.yaml", suite)

    def script(request):
        counts = {"usageMetadata": {"promptTokenCount": 100, "candidatesTokenCount": 10}}
        if "requests" in request:
            return Raw(200, {"embeddings": [{"values": [0.5]}], **counts})
        if "contents" in request:
            said = {"content": request["contents"][0], "finishReason": "STOP"}
            return Raw(200, {"candidates": [said], **counts})
        time.sleep(0.7)  # The SDK hangs up, and asks again.
        return Raw(200, responses_events(request["input"])[-1]["response"])

    endpoint.script = script
    workspace.run("run", "--yes")
    assert trials(workspace, "passed") == [True, True]
    assert endpoint.calls == 2 * 3
    workspace.run("verify")


def test_an_apology_for_a_call_that_failed_is_no_answer(workspace, endpoint):
    code = """
WAYS = [{"model": "customer"}, {"key": "its-own"}, {"n": 2}, {}, {}]

def answer(prompt):
    number = int(prompt.split()[1])
    return [ask(prompt, **WAYS[number - 1]) for _ in range(3)][-1]
"""
    application(workspace, PLAIN + code, size=5, uses=["inner", "other"], max_calls=2)
    workspace.model("other")
    endpoint.script = lambda request: failure(500) if "4" in prompt_of(request) else "10"
    workspace.run("run", "--yes", status=3)

    causes = ["inner (inner), other (other)", "key of its own", "`n`", "inner: ", "`max_calls`"]
    assert trials(workspace, "status") == ["lost"] * 5
    for cause, loss in zip(causes, trials(workspace, "loss"), strict=True):
        assert cause in loss
    assert endpoint.calls == 4 + 2  # Benchlock's own attempts, and the two that were allowed.
    shown = workspace.run("show", "5").words
    assert "Call 2, to inner" in shown and "Call 3" not in shown
    assert shown.count("Double 5") == 1 + 2 and "said" in shown
    assert workspace.run("show", "4").out.count("\n  failed\n") == 4


def test_its_limits_are_frozen_and_its_files_stay_unnamed(workspace, endpoint):
    code = "answer = lambda prompt: [ask(prompt) for _ in range(int(prompt[-1]))][-1]"
    workspace.write("merger.txt", "a")
    application(workspace, PLAIN + code, depends=["merger.txt"], max_calls=1)
    workspace.run("run", "--yes", "models.mine.max_calls=2")
    assert workspace.standing(kind="unplanned")["tag"] == "max_calls=2"
    workspace.run("run", "--yes", status=None)
    assert (workspace.standing()["answered"], workspace.standing()["lost"]) == (1, 1)

    workspace.edit("conf/models/mine.yaml", "max_calls: 1", "max_calls: 3")
    assert "max_calls changed from 1 to 3" in workspace.run("run", "--yes", status=2).err
    assert "fork" in workspace.run("amend", "--reason", "More room", status=2).err

    workspace.edit("conf/models/mine.yaml", "max_calls: 3", "max_calls: 1")
    workspace.write("merger.txt", "b")
    workspace.run("run", "--yes", status=None)
    assert workspace.results()["unplanned"][-1]["reason"] == "the application's files changed"
    assert not files_holding(workspace.root / "data", ["merger.txt"])


def test_no_call_is_taken_at_import_or_after_the_function_returned(workspace, endpoint):
    code = """
assert ask("Double 7") == "Sorry"

def late():
    time.sleep(0.3)
    ask("Double 8")

def answer(prompt):
    threading.Thread(target=late).start()
    time.sleep(0.1)
    return ask(prompt)
"""
    application(workspace, PLAIN + code, size=3)
    workspace.run("run", "--yes")
    assert sorted(map(prompt_of, endpoint.requests)) == ["Double 1", "Double 2", "Double 3"]


def test_a_job_left_to_a_standing_thread_does_not_land_in_the_next_trial(workspace, endpoint):
    code = """
import queue
jobs = queue.Queue()

def work():
    while True:
        wait_s = jobs.get()
        time.sleep(wait_s)
        ask("Double 8")

threading.Thread(target=work, daemon=True).start()

def answer(prompt):
    if prompt != "Double 1":
        time.sleep(1)
    reply = ask(prompt)
    jobs.put(0.5)
    time.sleep(0.1)
    return reply
"""
    application(workspace, PLAIN + code)
    workspace.run("run", "--yes")
    assert sorted(map(prompt_of, endpoint.requests)) == ["Double 1", "Double 2"]


LEFT_BEHIND = """
import asyncio, functools, logging.handlers, multiprocessing, queue, subprocess, sys
from concurrent.futures import ThreadPoolExecutor

pool, due = ThreadPoolExecutor(1), []

async def pieces():
    yield "as in a stream, which an SDK leaves at its closing event"

def poll():
    while True:
        time.sleep(9) or (due and ask(due.pop()))

async def answer(prompt):
    {}
    return str(os.getpid())
"""


def is_process_kept(tmp_path, source):
    (tmp_path / "app.py").write_text(PLAIN + source)
    served = replace(Application.at(tmp_path, "app.py:answer"), has_models=True)
    body = json.dumps({"messages": [{"role": "user", "content": "Hello"}], "arguments": {}})
    with closing(FunctionPool(served, 60, NEWEST[DECODING])) as pool:
        first, second = (pool.post(body.encode()).outcome.message.text for _ in range(2))
    return first == second


@pytest.mark.parametrize(
    ("code", "is_kept"),
    [
        ("pool.submit(ask, prompt).result(); subprocess.run('true')", True),
        ("async for _ in pieces(): break", True),
        ("logging.handlers.QueueListener(queue.Queue()).start()", True),
        ("multiprocessing.get_context('spawn').Lock()", True),
        ("os.system('sleep 9 &')", False),
        ("pool.submit(threading.Event().wait, 0.3)", False),
        ("threading.Thread(target=functools.partial(time.sleep, 9), daemon=True).start()", False),
        ("asyncio.ensure_future(asyncio.sleep(9))", False),
        ("asyncio.get_running_loop().call_later(9, ask, prompt)", False),
        ("due.append(prompt)", False),
        ("pool.submit(lambda work_queue: time.sleep(0.3), queue.Queue())", False),
    ],
)
def test_a_process_takes_another_trial_only_if_nothing_in_it_could_call(tmp_path, code, is_kept):
    start = "threading.Thread(target=poll, daemon=True).start()" * ("due" in code)
    assert is_process_kept(tmp_path, LEFT_BEHIND.format(code) + start) == is_kept


@pytest.mark.parametrize(
    ("code", "is_kept"),
    [("async for _ in pieces(): break", True), ("asyncio.ensure_future(asyncio.sleep(9))", False)],
)
def test_a_loop_that_the_application_keeps_counts_too(tmp_path, code, is_kept):
    plain = "own, inner = asyncio.new_event_loop(), answer\n"
    plain += "answer = lambda prompt: own.run_until_complete(inner(prompt))"
    assert is_process_kept(tmp_path, LEFT_BEHIND.format(code) + plain) == is_kept


def test_a_trial_that_a_cluster_hands_out_again_buys_no_call_again(
    workspace, endpoint, monkeypatch
):
    application(workspace, PLAIN + "answer = lambda prompt: ask('Double 7') and ask(prompt)", 1)
    shifts = []

    def in_two_shifts(executor, assignment, queue):
        ledger, allowance, ticket = executor._ledger, executor._allowance, queue.take()
        for _ in range(2):
            shifts.append(name := ledger.begin_shift(assignment.run.id))
            shift = worker.Shift(name, assignment, ledger.location, allowance, None, variables())
            outcome = worker.run_trial(shift, ticket.scenario, ticket.repeat, {})
            worker.leave(name)
        queue.done(ticket, outcome)

    monkeypatch.setattr(ThreadExecutor, "execute", in_two_shifts)
    # As when another worker is refused room, which ends the shift.
    endpoint.script = lambda request: worker.stop(shifts[0]) or double(request)
    workspace.run("run", "--yes")
    assert list(map(prompt_of, endpoint.requests)) == ["Double 7", "Double 1"]
    workspace.run("verify")


def test_a_missed_stream_is_not_given_to_a_call_that_asks_for_none(workspace, endpoint):
    code = """
import contextlib, socket

def answer(prompt):
    socket.setdefaulttimeout(0.2)
    with contextlib.suppress(OSError):
        ask(prompt, stream=True)
    socket.setdefaulttimeout(None)
    return ask(prompt)
"""
    application(workspace, PLAIN + code, size=1)
    endpoint.script = lambda request: (
        time.sleep(0.6) or streamed(chat_events("2")) if request.get("stream") else "2"
    )
    workspace.run("run", "--yes")
    assert trials(workspace, "passed") == [True]


def test_verify_holds_inner_calls_to_the_gateways_rules(workspace, monkeypatch):
    application(workspace, PLAIN + "answer = lambda prompt: ask(prompt, max_tokens=10**6)", size=1)
    with monkeypatch.context() as patch:
        patch.setattr("benchlock.models.gateway.routing.OwnRules.apply", lambda _, asked: asked)
        workspace.run("run", "--yes")
    assert "the gateway would not have sent" in workspace.run("verify", status=1).words


def test_a_bundle_holds_the_file_of_a_used_model(workspace):
    application(workspace, PLAIN + "answer = ask", size=1)
    workspace.run("run", "--yes")
    workspace.run("publish")
    with zipfile.ZipFile(next(workspace.root.glob("bundles/*.zip"))) as bundle:
        assert "source/conf/models/inner.yaml" in bundle.namelist()


def test_a_model_that_the_gateway_cannot_serve_is_refused_before_any_call(workspace):
    application(workspace, "answer = str", inner={"provider": "openai-completions"})
    assert "the gateway serves only" in workspace.run("run", "--yes", status=2).err


def test_with_no_uses_it_gets_a_key_only_by_naming_it(workspace, endpoint, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", endpoint.url)
    application(workspace, PLAIN + "answer = lambda prompt: ask(prompt)", uses=[])
    assert "has no `uses`" in workspace.run("run", "--yes", status=3).err
    assert endpoint.calls == 0

    workspace.edit("conf/models/mine.yaml", "uses: []", "api_key_env: OPENAI_API_KEY")
    workspace.run("run", "--yes")
    assert endpoint.headers[0]["Authorization"] == f"Bearer {KEY}"


def test_its_own_python_gets_inputs_and_returns_what_it_retrieved(workspace, tmp_path):
    code = """
import importlib.util, sys
assert "own-env" in sys.prefix and not importlib.util.find_spec("pyarrow")
said = {}

def answer(prompt, inputs, conversation_id):
    said.setdefault(conversation_id, []).append(prompt)
    metadata = {"sources": [f"{inputs['shop']}.txt"], "names": sorted(inputs)}
    return {"text": " / ".join(said[conversation_id]), "metadata": metadata}
"""
    venv.create(workspace.root / "own-env", symlinks=True)
    application(workspace, code, uses=[], python="own-env/bin/python", concurrency=2)
    checks = [
        {"type": "equals", "value": "{{ said }} / Sure?"},
        {"type": "contains", "value": "north.txt", "transform": "context.metadata.sources"},
        {"type": "python", "value": "context['metadata']['names'] == ['shop']"},
    ]
    cases = [{"id": name, "said": name, "shop": name} for name in ("north", "south")]
    workspace.write("suites/sums/cases.json", json.dumps(cases))
    suite = {"cases": "cases.json", "prompt": "{{ said }}", "follow_ups": ["Sure?"]}
    suite |= {"assert": checks, "inputs": ["shop"]}
    workspace.write("suites/sums/suite.yaml", suite | {"target": "shop"})
    assert "shop is part of the label" in workspace.run("run", "--yes", status=2).err

    workspace.write("suites/sums/suite.yaml", suite)
    workspace.run("run", "--yes")
    assert trials(workspace, "passed") == [True, False]
    assert "south.txt" in workspace.run("show", "south").out
    workspace.run("verify")


def test_a_swapped_model_takes_its_own_calls_and_no_others_even_in_a_fork(workspace, endpoint):
    code = 'answer = lambda prompt: ask(prompt, "small-1") and ask(prompt, "large-1")'
    application(workspace, PLAIN + code, size=1, uses=["large", "small"])
    workspace.model("small", name="small-1")
    workspace.model("large", name="large-1", generation={"top_p": 0.5})
    workspace.run("run", "--yes")
    workspace.run("run", "--yes", "+uses.large.name=small-1")
    workspace.run("fork", "cheaper", "+uses.large.name=medium-1")
    workspace.run("run", "--yes", status=None)

    sent = [(each["model"], each.get("top_p")) for each in endpoint.requests]
    assert sent[2:4] == [("small-1", None), ("small-1", 0.5)]
    assert sent[4:] == [("small-1", None), ("medium-1", 0.5)]


def test_latency_leaves_out_the_wait_to_send_a_call(workspace, endpoint):
    application(workspace, PLAIN + "answer = ask", size=1)
    checks = [{"type": "latency", "threshold": 2000}, {"type": "not-latency", "threshold": 100}]
    suite = {"cases": "cases.csv", "prompt": "Double {{ number }}", "assert": checks}
    workspace.write("suites/sums/suite.yaml", suite)

    def script(request):
        time.sleep(0.06)
        return failure(429, Retry_After=2) if endpoint.calls == 1 else "2"

    endpoint.script = script
    workspace.run("run", "--yes", "--draft")
    assert endpoint.calls == 2 and trials(workspace, "passed") == [True]


def test_the_gate_judges_the_run_whose_used_model_an_override_names(workspace, endpoint):
    application(workspace, PLAIN + "answer = ask", size=1)
    endpoint.script = lambda request: double(request) if request["model"] == "good" else "0"
    workspace.run("run", "--yes", "--draft", "-m", "+uses.inner.name=good,bad")
    workspace.run("gate", "--threshold", 1, "+uses.inner.name=good")
    workspace.run("gate", "--threshold", 1, "+uses.inner.name=bad", status=1)
    assert "give its overrides" in workspace.run("gate", "--threshold", 1, status=2).err


def test_a_changed_application_repeats_no_planned_run(workspace, endpoint):
    source = "answer = lambda prompt: prompt"
    workspace.write("notes/a.txt", "")
    workspace.write("log.txt", "")
    application(workspace, source, size=1, depends=["notes", "log.txt"])
    workspace.run("run", "--yes")
    for change in ("narrowed", "moved", "edited", "deleted"):
        inner = {"base_url": f"{endpoint.url}x"} if change == "moved" else {}
        application(workspace, source + "[-1]" * (change == "edited"), 1, inner, depends=["notes"])
        if change == "deleted":
            (workspace.root / "notes/a.txt").unlink()
        workspace.run("run", "--yes", "--again", change)

    runs = workspace.results()["unplanned"]
    assert [run["reason"] for run in runs if "rerun_of" in run] == ["narrowed"]
    compared = [workspace.run("compare", "mine", run["run_id"]).words for run in runs]
    assert ["the application's files changed" in each for each in compared] == [0, 0, 1, 1]
    assert ["another address" in each for each in compared] == [0, 1, 0, 0]


def test_overrides_are_named_for_what_they_reach(workspace, endpoint):
    application(workspace, PLAIN + "answer = ask", size=1)
    warned = workspace.run("run", "--dry-run", "generation.temperature=1").err
    assert "+uses.inner.generation.temperature" in warned

    workspace.run("run", "--yes", f"+uses.inner.base_url={endpoint.url}x")
    assert workspace.standing(kind="unplanned")["tag"].startswith("inner at address ")
    assert "+uses.inner.base_url=URL" in workspace.run("gate", "--threshold", 1, status=2).err


def test_verify_counts_inner_calls_against_the_frozen_limit(workspace, monkeypatch):
    code = "answer = lambda prompt: ask(prompt) and ask(prompt)"
    application(workspace, PLAIN + code, size=1, max_calls=1)
    with monkeypatch.context() as patch:
        patch.setattr("collections.Counter.total", lambda _: 0)
        workspace.run("run", "--yes")
    assert "the gateway would not have sent" in workspace.run("verify", status=1).words


def test_an_answer_that_its_judge_lost_shows_each_call_once(workspace, endpoint):
    application(workspace, PLAIN + "answer = ask", size=1)
    workspace.model("grader")
    scorer = {"name": "judge", "model": "grader", "rubric": "It is even."}
    suite = {"cases": "cases.csv", "prompt": "Double {{ number }}", "scorer": scorer}
    workspace.write("suites/sums/suite.yaml", suite)
    endpoint.script = lambda request: failure(500) if request["model"] == "grader" else "2"
    workspace.run("run", "--yes", "--draft", status=3)
    assert workspace.run("show", "1").out.count("Call 1, to inner") == 1


def test_two_applications_share_the_limits_of_the_model_that_both_use(workspace, endpoint):
    application(workspace, PLAIN + "answer = ask\n", size=3, inner={"concurrency": 1})
    filed = (workspace.root / "conf/models/mine.yaml").read_text()
    workspace.write("conf/models/twin.yaml", filed.replace("mine:", "twin:"))
    workspace.experiment("sums", "sums", models=["mine", "twin", "inner"])
    alone, crowded = threading.Lock(), []

    def script(request):
        crowded.append(alone.locked())
        with alone:
            time.sleep(0.15)
        return double(request)

    endpoint.script = script
    workspace.run("run", "--yes")
    assert crowded == [False] * 9
