"""Streams, headers and keys, from a model's file to the wire and the record."""

import json

import pytest
from support.endpoint import Raw, failure
from support.streams import EVENTS, chat_events, sse
from support.vendor_replies import CHAT_APIS
from support.workspace import double

from benchlock.core.versions import DECODING, ENCODING, NEWEST

LONG = {"max_tokens": 16_000}
SECRET = "scripted-" + "0123456789"


@pytest.mark.parametrize("provider", CHAT_APIS)
def test_a_long_call_is_streamed_kept_and_verified(workspace, endpoint, provider):
    workspace.model("mine", provider=provider)
    workspace.doubling(1, generation=LONG)
    stream = sse(*EVENTS[provider]("Is it 3?</th", "ink>2"))
    endpoint.script = lambda request: Raw(200, stream)
    workspace.run("run", "--yes")
    [call] = workspace.sql("FROM calls")
    assert json.loads(call["request"]) == endpoint.requests[0]
    assert endpoint.requests[0].get("stream") or endpoint.paths[0].endswith("?alt=sse")
    assert (call["response"], call["cost_usd"]) == (stream.decode(), 140e-6)
    assert workspace.standing()["passed"] == 1
    workspace.run("verify")


def test_a_broken_stream_is_retried_and_never_scored(workspace, endpoint):
    workspace.doubling(1, generation=LONG)
    broken = Raw(200, sse(chat_events("3")[0]))
    endpoint.script = lambda request: broken if endpoint.calls == 1 else double(request)
    workspace.run("run", "--yes")
    assert (workspace.standing()["passed"], endpoint.calls) == (1, 2)


def test_turning_streams_off_is_no_drift(workspace, endpoint):
    workspace.doubling(1, generation=LONG)
    refusal = failure(400, message="You must be verified to stream this model")
    endpoint.script = lambda request: refusal if "stream" in request else double(request)
    assert "`stream: false`" in workspace.run("run", "--yes", status=3).err
    workspace.model("mine", stream=False)
    workspace.run("run", "--yes")
    assert workspace.standing()["passed"] == 1
    workspace.run("verify")


def test_a_plan_of_the_first_versions_sends_and_reads_as_it_did(workspace, endpoint, monkeypatch):
    workspace.doubling(1, generation=LONG)
    with monkeypatch.context() as earlier:
        earlier.setitem(NEWEST, ENCODING, 1)
        earlier.setitem(NEWEST, DECODING, 1)
        endpoint.script = lambda request: failure(401)
        workspace.run("run", "--yes", status=3)
    endpoint.script = lambda request: "3?</think>2"
    workspace.run("run", "--yes")
    assert endpoint.requests[1].keys() == {"model", "messages", "max_tokens"}
    assert workspace.standing()["passed"] == 0
    workspace.run("amend", "--upgrade", "--reason", "Reasoning was scored")
    assert workspace.standing()["passed"] == 1


@pytest.mark.parametrize(
    ("keys", "header"),
    [
        ({"headers_env": {"api-key": "SCRIPTED_KEY"}}, "api-key"),
        ({"api_key_command": "printenv SCRIPTED_KEY"}, "Authorization"),
        ({"api_key_env": "SCRIPTED_KEY", "headers": {"x-token": "Token {key}"}}, "x-token"),
    ],
)
def test_a_secret_reaches_the_server_and_no_file(workspace, endpoint, monkeypatch, keys, header):
    monkeypatch.setenv("SCRIPTED_KEY", SECRET)
    workspace.model("mine", **keys)
    workspace.doubling(1)
    endpoint.script = lambda request: failure(403, message=f"{SECRET} may not")
    printed = workspace.run("run", "--yes", status=3).text
    assert endpoint.headers[0][header].endswith(SECRET)
    assert SECRET not in printed + json.dumps(workspace.sql("FROM calls"))
    files = (path for path in workspace.root.rglob("*") if path.is_file())
    assert not any(SECRET.encode() in path.read_bytes() for path in files)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"headers": {"Authorization": f"Bearer {SECRET}"}}, "headers_env"),
        ({"headers_env": {"api-key": SECRET}}, "never its value"),
        ({"headers_env": {"api-key": "UNSET_KEY"}}, "needs the environment variable UNSET_KEY"),
        ({"api_key_command": "exit 7"}, "exit code 7"),
        ({"api_key_command": "echo a", "api_key_env": "A"}, "not both"),
    ],
)
def test_a_key_that_cannot_be_used_is_refused_before_any_call(workspace, endpoint, keys, cause):
    workspace.doubling(1)
    workspace.model("mine", **keys)
    printed = workspace.run("run", "--yes", status=None).err
    assert cause in printed
    assert SECRET not in printed
    assert endpoint.calls == 0
