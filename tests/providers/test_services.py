"""`provider: http`: what a service is sent, and what is made of its replies."""

import json
import re
from urllib.parse import parse_qs, unquote, urlsplit

import pytest
from pydantic import ValidationError
from support.endpoint import Raw, failure
from support.private import files_holding

from benchlock.config.schema import ModelConfig
from benchlock.core.errors import BenchlockError
from benchlock.core.message import Image, Message, Tool
from benchlock.core.project import Project
from benchlock.models import Fault, Request
from benchlock.models.service.codec import Service
from benchlock.models.service.templates import FORM
from benchlock.report.summary import summarize
from benchlock.store.snapshot import Snapshot
from benchlock.store.store import Store

TEXTS = ['a "b"\n\\c', "a&b=c#d?e+%41", "../../x", "{{ system }}", '{"a": 1}', "007", "@é😀/"]
KEY = "kq7Zr2Vx9LmT4bWn8HsD3yFc6JpA"
ASKS = {"body": {"question": "{{ prompt }}"}, "answer": "data.text"}


def service(url=None, body=None, answer=None):
    return Service(None, url, body, answer, {})


def deploy(workspace, texts=("1", "2"), suite=(), reply=None, path="/ask", **keys):
    """A suite whose every answer is `yes`. Returns the calls that the service gets."""
    calls = []

    def route(method, target, headers, body):
        calls.append((method, target, headers, body))
        return reply or Raw(200, {"data": {"text": "yes"}})

    workspace.endpoint.other_routes = route
    rows = ({"id": f"c{n}", "text": text, "n": n, "gold": "yes"} for n, text in enumerate(texts))
    workspace.write("suites/s/cases.jsonl", "".join(f"{json.dumps(row)}\n" for row in rows))
    usual = {"cases": "cases.jsonl", "prompt": "{{ text }}", "target": "gold", "scorer": "exact"}
    workspace.write("suites/s/suite.yaml", usual | dict(suite))
    model = {"provider": "http", "url": workspace.endpoint.url + path, **ASKS, **keys}
    workspace.write("conf/models/bot.yaml", {"bot": model})
    workspace.experiment("sums", "s", ["bot"], execution={"max_attempts": 1})
    return calls


@pytest.mark.slow
def test_text_arrives_as_it_is_and_no_key_or_address_is_kept(workspace, monkeypatch):
    monkeypatch.setenv("BOT_KEY", KEY)
    body = {"q": "{{ prompt }}", "in": ["<{{prompt}}>", 1], "n": "{{ inputs.n }}"}
    path = "/{{ prompt }}/ask?v=1&q={{ prompt }}"
    reply = Raw(200, {"data": {"text": "yes"}, "echo": KEY})
    keys = {"body": body, "api_key_env": "BOT_KEY"}
    calls = deploy(workspace, TEXTS, {"inputs": ["n"]}, reply, path, **keys)
    workspace.run("run", "--yes")
    assert workspace.standing("bot")["score"] == 1
    assert len(calls) == len(TEXTS)
    for method, target, headers, sent in calls:
        text, parts = TEXTS[(n := json.loads(sent)["n"])], urlsplit(target)
        assert json.loads(sent) == {"q": text, "in": [f"<{text}>", 1], "n": n}
        assert [*map(unquote, parts.path.split("/"))] == ["", "v1", text, "ask"]
        assert parse_qs(parts.query) == {"v": ["1"], "q": [text]}
        assert (method, headers["Authorization"]) == ("POST", f"Bearer {KEY}")
    workspace.run("verify")
    assert not files_holding(workspace.root / "data", [KEY, urlsplit(workspace.endpoint.url)[1]])


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"body": None, "path": "?v=1&q={{ prompt }}"}, ("GET", "/v1?v=1&q=a%26%22", b"")),
        ({"body": "Q: {{ prompt }}", "method": "PUT"}, ("PUT", "/v1/ask", b'Q: a&"')),
        ({"headers": {"content-type": FORM}}, ("POST", "/v1/ask", b"question=a%26%22")),
    ],
)
def test_a_query_a_text_and_a_form(workspace, keys, expected):
    calls = deploy(workspace, ['a&"'], **keys)
    workspace.run("run", "--yes")
    assert [(method, target, body) for method, target, _, body in calls] == [expected]


@pytest.mark.slow
def test_assertions_check_what_it_retrieved(workspace):
    def check(value):
        return {"type": "contains", "value": value, "transform": "context.metadata.sources"}

    reply = Raw(200, {"data": {"text": "yes", "hits": [{"files": ["1.txt"]}]}})
    suite = {"scorer": "assertions", "assert": [check("{{ text }}.txt")]}
    metadata = {"sources": "data.hits[0].files"}
    calls = deploy(workspace, suite=suite, reply=reply, metadata=metadata, revision="one")
    workspace.run("run", "--yes")
    assert workspace.standing("bot")["score"] == 0.5
    assert 'metadata.sources: it lacks "2.txt"' in workspace.run("show", "c1").words
    workspace.run("run", "--draft", "--yes")
    assert (workspace.standing("bot", "unplanned")["score"], len(calls)) == (0.5, 2)
    workspace.run("verify")


@pytest.mark.slow
def test_verify_holds_metadata_against_the_raw_reply(workspace, monkeypatch):
    deploy(workspace, reply=Raw(200, {"data": {"text": "yes"}, "n": 1}), metadata={"n": "n"})
    with monkeypatch.context() as patch:
        patch.setattr("benchlock.runner.context.TrialContext._redacted", lambda *_: {"n": 2})
        workspace.run("run", "--yes")
    assert "holds metadata for scenario" in workspace.run("verify", status=1).words


@pytest.mark.slow
def test_judged_metadata_is_withheld_though_another_run_gave_the_same_answer(workspace):
    rubric = {"type": "llm-rubric", "value": "Is apt", "transform": "context.metadata.source"}
    suite = {"scorer": {"name": "assertions", "judge": "grader"}, "assert": [rubric]}
    deploy(workspace, ["1"], suite, metadata={"source": "source"})
    workspace.model("grader")
    sources = iter(["a private passage", "a public passage"])
    workspace.endpoint.script = lambda _: '{"reason": "It is", "pass": true, "score": 1}'
    workspace.endpoint.other_routes = lambda _, target, *__: (
        Raw(200, {"data": {"text": "yes"}, "source": next(sources)})
        if "ask" in target
        else NotImplemented
    )
    workspace.run("run", "--yes")
    first = workspace.standing("bot")["run_id"]
    workspace.run("run", "--again", "bot", "--yes")
    assert files_holding(workspace.root / "data", ["a private passage"])
    workspace.run("amend", "--withhold", f"{first}:c0", "--reason", "Private")
    assert not files_holding(workspace.root / "data", ["a private passage"])
    workspace.run("verify")


@pytest.mark.slow
def test_a_new_rubric_for_reused_metadata_is_in_the_worst_case(workspace):
    rubric = {"type": "llm-rubric", "value": "Is apt", "transform": "context.metadata.source"}
    suite = {"scorer": {"name": "assertions", "judge": "grader"}, "assert": [rubric]}
    calls = deploy(workspace, ["1"], suite, metadata={"source": "data.text"}, revision="one")
    route = workspace.endpoint.other_routes
    workspace.endpoint.other_routes = lambda *call: (
        route(*call) if "ask" in call[1] else NotImplemented
    )
    workspace.model("grader")
    workspace.endpoint.script = lambda _: '{"reason": "It is", "pass": true, "score": 1}'
    workspace.run("run", "--draft", "--yes")
    workspace.edit("suites/s/suite.yaml", "Is apt", "Is short")
    workspace.run("run", "--draft", "--yes")
    assert (len(calls), workspace.endpoint.calls) == (1, 2)


def test_a_service_may_keep_the_conversation_itself(workspace):
    body = {"q": "{{ prompt }}", "id": "{{ conversation_id }}"}
    calls = deploy(workspace, suite={"follow_ups": ["Sure?"]}, body=body)
    workspace.run("run", "--yes")
    told = {}
    for sent in (json.loads(call[-1]) for call in calls):
        told.setdefault(sent["id"], []).append(sent["q"])
    assert sorted(told.values()) == [["1", "Sure?"], ["2", "Sure?"]]
    workspace.run("verify")


@pytest.mark.parametrize(
    ("suite", "keys", "cause"),
    [
        ({"system": "Be brief"}, {}, "would drop the system prompt"),
        ({"follow_ups": ["Sure?"]}, {}, "would drop earlier turns"),
        ({}, {"body": {"q": "{{ inputs.gold }}"}}, "A label is never sent"),
        ({}, {"path": "/{{ prompt }}"}, "'..' cannot be a part of the path"),
    ],
)
def test_what_cannot_be_sent_is_refused_before_any_call(workspace, suite, keys, cause):
    calls = deploy(workspace, ["1", ".."], suite, **keys)
    assert cause in " ".join(workspace.run("run", "--yes", status=2).err.split())
    assert not calls


@pytest.mark.parametrize(
    ("messages", "tools", "cause"),
    [
        ([Message.user("a", Image("image/png", b""))], (), "images"),
        ([Message.user("a")], [Tool("t", "", {})], "tools"),
        ([Message.user("a"), Message.assistant("b"), Message.user("c")], (), "examples"),
    ],
)
def test_a_conversation_id_stands_in_for_nothing_else(messages, tools, cause):
    request = Request(model="m", messages=messages, generation={}, tools=tools)
    with pytest.raises(BenchlockError, match=cause):
        service(body=["{{ prompt }}", "{{ conversation_id }}"]).encode(request)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"url": "http://{{ prompt }}.test/"}, "not in the host"),
        ({"url": "http://a.test{{ prompt }}"}, "not in the host"),
        ({"url": "http://a.test/?q={{ prompt }}&token=1"}, "a secret belongs"),
        ({"url": "http://me:word@a.test/"}, "a secret belongs"),
        ({"url": "http://a.test/#{{ prompt }}"}, "#"),
        ({"url": "a.test/ask"}, "starts with http"),
        ({"url": None}, "needs a `url`"),
        ({"base_url_env": "ADDRESS"}, "one address"),
        ({"body": {"q": "{{ target }}"}}, "is none of"),
        ({"body": {"q": "{{ prompt | tojson }}"}}, "no filters"),
        ({"body": {"q": "{prompt}"}}, "no other syntax"),
        ({"body": {"{{ prompt }}": 1}}, "not in a key"),
        ({"body": {"q": "{{ prompt }}", "api_key": "x"}}, "a secret belongs"),
        ({"body": '{"q": "{{ prompt }}"}'}, "as a mapping"),
        ({"body": {"q": "the same"}}, "every case"),
        ({"answer": "a..b"}, "a path"),
        ({"extra_body": {"k": 1}}, "takes no `extra_body`"),
        ({"provider": "openai", "name": "m"}, "needs `provider: http`"),
    ],
)
def test_a_bad_file_is_refused(keys, cause):
    with pytest.raises(ValidationError, match=re.escape(cause)):
        ModelConfig(**{"provider": "http", "url": "http://a.test/", **ASKS, **keys})


@pytest.mark.parametrize(
    ("answer", "body", "text"),
    [
        ("a[1].b", b'{"a": [0, {"b": "x"}]}', "x"),
        ("-1.b", b'\xef\xbb\xbf[0, {"b": "x"}]', "x"),
        ("a", b'{"a": "<html>", "error": null}', "<html>"),
        ("a", b'{"a": ""}', None),
        (None, b'{"a": 1}', '{"a": 1}'),
        (None, b"<b>4</b>", "<b>4</b>"),
    ],
)
def test_an_answer_is_read(answer, body, text):
    assert service(answer=answer).decode(200, body, 3).message.text == text


@pytest.mark.parametrize(
    ("answer", "status", "body", "fault", "said"),
    [
        ("a.b", 200, b'{"c": 1}', Fault.BAD_REPLY, "no a.b (`answer`); its keys are c"),
        ("a[2]", 200, b'{"a": ["x"]}', Fault.BAD_REPLY, "no a[2]"),
        ("a", 200, b'{"a": null}', Fault.BAD_REPLY, "null at a"),
        ("a", 200, b'{"a": 4}', Fault.BAD_REPLY, "a number at a"),
        ("a", 200, b"fine", Fault.BAD_REPLY, "not JSON"),
        ("a", 200, b'{"error": "index is down"}', Fault.SERVER, "index is down"),
        (None, 200, b"\n<!DOCTYPE html><p>Sign in", Fault.BAD_REPLY, "HTML"),
        (None, 200, b"data: a\n\ndata: b\n\n", Fault.BAD_REPLY, "stream"),
        (None, 200, b"\x89PNG", Fault.BAD_REPLY, "not text"),
        (None, 202, b"Accepted", Fault.BAD_REPLY, "no answer"),
        (None, 204, b"", Fault.BAD_REPLY, "no answer"),
        (None, 307, b"", Fault.BAD_REQUEST, "correct `url`"),
        (None, 401, b"", Fault.ACCESS, "HTTP 401"),
        (None, 404, b"no such order", Fault.BAD_REQUEST, "no such order"),
        (None, 429, b"", Fault.RATE_LIMIT, "HTTP 429"),
        (None, 502, b"<html>", Fault.SERVER, "HTTP 502"),
    ],
)
def test_anything_else_is_a_failed_call(answer, status, body, fault, said):
    found = service(answer=answer).decode(status, body, 3)
    assert found.fault is fault
    assert said in found.message


@pytest.mark.parametrize(
    "reply",
    [
        failure(307, Location="/elsewhere"),
        Raw(200, b"error: half of a", {"Content-Length": 99, "Connection": "close"}),
    ],
)
def test_a_redirect_or_half_a_text_is_no_answer(workspace, reply):
    calls = deploy(workspace, ["1"], reply=reply, answer=None)
    assert workspace.run("run", "--yes", status=None).status
    assert [target for _, target, *_ in calls] == ["/v1/ask"]
    assert not workspace.sql("FROM calls WHERE fault IS NULL")


@pytest.mark.slow
def test_only_the_same_address_and_revision_are_reused_or_pass_the_gate(workspace):
    calls, gate = deploy(workspace), ("gate", "--threshold", "1%")
    workspace.run("run", "--draft", "--yes")
    workspace.run("run", "--draft", "--yes")
    assert len(calls) == 4
    assert "may have been deployed again" in " ".join(workspace.run(*gate, status=2).err.split())
    workspace.edit("conf/models/bot.yaml", "answer:", "revision: one\n  answer:")
    workspace.run("run", "--yes")
    workspace.run("run", "--draft", "--yes")
    assert len(calls) == 6
    workspace.run(*gate)
    workspace.run(*gate, "models.bot.revision=two", status=2)
    workspace.edit("conf/models/bot.yaml", "/ask", "/other")
    workspace.run(*gate, status=2)
    assert "another address" in workspace.run("run", "--yes", status=2).err
    workspace.run("run", "--draft", "--yes")
    assert len(calls) == 8


@pytest.mark.slow
def test_each_deployment_is_named_by_an_override_and_capped(workspace, monkeypatch):
    monkeypatch.setenv("BOT_URL", workspace.endpoint.url + "?zone=a")
    keys = {"url": "/ask?q={{ prompt }}", "base_url_env": "BOT_URL"}
    calls = deploy(workspace, price={"input": 1, "output": 1}, **keys)
    assert "{{ prompt }}" in workspace.run("run", "--dry-run").out
    workspace.run("grant", "--calls", "3")
    workspace.run("run", "models.bot.revision=one")
    workspace.run("gate", "--threshold", "1%", "models.bot.revision=one")
    workspace.run("gate", "--threshold", "1%", status=2)
    assert workspace.run("run", "models.bot.revision=two", status=None).status
    assert len(calls) == 3
    assert {call[1] for call in calls} == {"/v1/ask?zone=a&q=1", "/v1/ask?zone=a&q=2"}


def test_a_declared_charset_is_honoured_and_an_unfit_reply_is_bought_once(workspace):
    replies = {
        "latin": ('"sí"'.encode("latin-1"), "ISO-8859-1"),
        "wide": ('"sí"'.encode("utf-16-le"), "utf-16le"),
        "mislabelled": ('"sí"'.encode(), "iso-8859-1"),
        "unknown": ('"sí"'.encode("latin-1"), "nonsense"),
        "null": (b"null", "utf-8"),
    }
    deploy(workspace, list(replies))
    workspace.experiment("sums", "s", ["bot"], max_lost=2)
    asked = []

    def route(method, target, headers, body):
        asked.append(name := json.loads(body)["question"])
        text, charset = replies[name]
        around = "utf-16-le" if name == "wide" else "ascii"
        body = '{"data": {"text": '.encode(around) + text + "}}".encode(around)
        return Raw(200, body, {"Content-Type": f"application/json; charset={charset}"})

    workspace.endpoint.other_routes = route
    printed = workspace.run("run", "--yes", status=None).words
    assert sorted(asked) == sorted(replies)
    rows = workspace.sql("SELECT answer FROM trials WHERE model = 'bot' ORDER BY scenario_id")
    assert [row["answer"] for row in rows] == ["sí"] * 3 + [None] * 2
    causes = (
        "1 trial: the reply has null at data.text (`answer`), not text; "
        "1 trial: the reply is not text in UTF-8"
    )
    assert causes in printed
    older = summarize(Snapshot(Store(Project(workspace.root, workspace.root), "sums")), method=2)
    assert not any(run.causes for run in older.runs)
    workspace.run("verify")


def test_the_keys_in_an_address_from_the_environment_are_not_kept_when_echoed(workspace):
    hook = "3f2c9a1e-7b4d-4c8a-9e5f-1a2b3c4d5e6f"
    workspace.write(".env", f"BOT_URL={workspace.endpoint.url}/{hook}/chat?code={KEY}==&v=1\n")
    reply = Raw(404, {"message": f"No route for /v1/{hook}/chat?code={KEY}==&v=1"})
    deploy(workspace, ["1"], reply=reply, url=None, base_url_env="BOT_URL")
    said = workspace.run("run", "--yes", status=None).text
    assert "No route for /v1/" in " ".join(said.split())
    assert files_holding(workspace.root, [hook, KEY]) == [".env"]
