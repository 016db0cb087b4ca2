"""What version 3 of decoding reads otherwise. Version 2 must go on reading it as it did."""

import json

import pytest
from support.streams import EVENTS, chat_events, sse
from support.vendor_replies import CHAT_APIS, as_bytes

from benchlock.models import CODECS, PROVIDERS, Failure, Fault, Finish
from benchlock.models.connection import Exchange
from benchlock.runner import calls

every_provider = pytest.mark.parametrize("name", CHAT_APIS)
OPENINGS = {
    "openai": [{"choices": []}, {"choices": [{"delta": {"role": "assistant", "content": ""}}]}],
    "openai-responses": [
        {"type": "response.created", "response": {"error": None, "output": []}},
        {"type": "response.in_progress", "response": {"error": None, "output": []}},
    ],
    "anthropic": [{"type": "message_start", "message": {"content": []}}, {"type": "ping"}],
    "gemini": [{"candidates": [{"content": {"role": "model"}}], "usageMetadata": {}}],
}


def meaning(name, status, body, version=3):
    outcome = PROVIDERS[name].decode(status, as_bytes(body), version)
    return outcome.fault if isinstance(outcome, Failure) else outcome.message.finish


def failing(name, error):
    if name == "openai-responses":
        return {"type": "response.failed", "response": {"status": "failed", "error": error}}
    return {"type": "error", "error": error} if name == "anthropic" else {"error": error}


@pytest.mark.parametrize(
    ("status", "message", "fault"),
    [
        (499, "The operation was cancelled.", Fault.SERVER),
        *[(status, "No", Fault.SERVER) for status in (421, 423, 424, 425, 460)],
        (498, "Capacity exceeded", Fault.OVERLOADED),
        (400, "The upstream is busy. Try again later.", Fault.SERVER),
        *[(status, "No", Fault.BAD_REQUEST) for status in (405, 410, 415, 431, 451)],
        (400, None, Fault.BAD_REQUEST),
        (400, "Unknown file type. Please try again with a pdf", Fault.REJECTED),
        (422, "Far too wordy", Fault.REJECTED),
    ],
)
def test_only_a_rejection_of_content_is_a_rejection(status, message, fault):
    body = {"error": {"message": message}} if message else b"<html>Bad Request</html>"
    assert meaning("gemini", status, body) is fault
    assert meaning("gemini", status, body, 2) is Fault.REJECTED


@every_provider
@pytest.mark.parametrize(
    ("status", "error", "expected"),
    [
        (400, {"code": "invalid_image"}, Fault.REJECTED),
        (400, {"code": "image_too_large"}, Fault.REJECTED),
        (400, {"type": "invalid_request_error", "message": "Bad picture"}, Fault.REJECTED),
        (413, {"type": "request_too_large"}, Fault.CONTEXT),
        (400, {"code": "invalid_prompt"}, Fault.BAD_REQUEST),
        (400, {"code": "image_content_policy_violation"}, Finish.REFUSAL),
        (403, {"type": "permission_error"}, Fault.ACCESS),
        (429, {"type": "too_many_requests"}, Fault.RATE_LIMIT),
        (429, {"code": "429"}, Fault.RATE_LIMIT),
        (429, {"status": "RESOURCE_EXHAUSTED"}, Fault.RATE_LIMIT),
    ],
)
def test_an_error_means_the_same_inside_a_stream(name, status, error, expected):
    stream = sse(*OPENINGS[name], failing(name, error))
    assert meaning(name, status, {"error": error}) is meaning(name, 200, stream) is expected
    assert meaning(name, 200, stream, 2) is Fault.SERVER


@every_provider
def test_a_rejection_after_output_stays_one_and_is_charged(name):
    stream = sse(*EVENTS[name]("4", "2")[:2], failing(name, {"code": "invalid_image"}))
    outcome = PROVIDERS[name].decode(200, stream, 3)
    assert (outcome.fault, outcome.follows_output) == (Fault.REJECTED, True)


def calling(name, arguments):
    function = {"arguments": arguments} | ({"name": name} if name else {})
    return {"choices": [{"delta": {"tool_calls": [{"index": 0, "function": function}]}}]}


X, Y = '{"x":1}', '{"y":{}}'


@pytest.mark.parametrize(
    ("pieces", "expected"),
    [
        ([("f", X), ("g", Y)], [("f", X), ("g", Y)]),
        ([("f", X), ("f", X), ("f", Y)], [("f", X), ("f", X), ("f", Y)]),
        ([("f", ""), (None, X), ("f", ""), (None, "{"), (None, Y[1:])], [("f", X), ("f", Y)]),
        ([("f", ""), ("g", ""), (None, X)], [("f", ""), ("g", X)]),
        ([("f", {"x": 1}), ("f", {"x": 2})], [("f", '{"x": 1}'), ("f", '{"x": 2}')]),
        ([("f", ""), ("f", '{"y":'), ("f", "{}"), ("f", "}"), ("f", "")], [("f", Y)]),
    ],
)
def test_calls_with_one_index_and_no_id_stay_apart(pieces, expected):
    stream = sse(*(calling(*each) for each in pieces), *chat_events())
    old, new = (PROVIDERS["openai"].decode(200, stream, v).message.tool_calls for v in (2, 3))
    assert ([(call.name, call.arguments) for call in new], len(old)) == (expected, 1)


A, B = "<reasoning>Perhaps</reasoning>", "<reasoning> Lyon</reasoning>"


@pytest.mark.parametrize(
    ("events", "answer", "reasoning"),
    [
        (chat_events(A, B, "Paris"), "Paris", "Perhaps Lyon"),
        (chat_events(A, "Par", B, "is"), "Paris", "Perhaps Lyon"),
        (chat_events(A, "Paris\n", B), "Paris\n", "Perhaps Lyon"),
        (chat_events(f"{A}Paris{B}"), "Paris", "Perhaps\n\n Lyon"),
        (chat_events(A, B), None, "Perhaps Lyon"),
        ([calling("f", X), *chat_events(A)], None, "Perhaps"),
        (chat_events(A), A, None),
        (chat_events("Write ", A), f"Write {A}", None),
        (chat_events(A, f"Write {B}"), f"Write {B}", "Perhaps"),
    ],
)
def test_bedrocks_chunks_of_reasoning_stay_out_of_the_answer(events, answer, reasoning):
    message = PROVIDERS["openai"].decode(200, sse(*events), 3).message
    assert (message.text, message.reasoning) == (answer, reasoning)


def test_version_2_keeps_bedrocks_last_chunk():
    assert PROVIDERS["openai"].decode(200, sse(*chat_events(A, B)), 2).message.text == B


def test_a_functions_reasoning_is_not_its_answer():
    text = "<think>Lyon?</think>Paris"
    old, new = (CODECS["python"].decode(200, json.dumps(text).encode(), v).message for v in (2, 3))
    assert (old.text, new.text, new.reasoning) == (text, "Paris", "Lyon?")


class Streaming:
    """A connection that hands on one event at a time."""

    def __init__(self, *events):
        self.events = events

    def post(self, body, *, stream, on_chunk):
        for event in self.events:
            on_chunk(sse(event))
        return Exchange(200, sse(*self.events), Failure(Fault.SERVER, "not read"), 0)


@every_provider
def test_an_agent_hears_nothing_of_an_attempt_that_had_no_output(name):
    heard = []
    relay = calls.Relay(True, heard.append)
    relay.post(Streaming(*OPENINGS[name], failing(name, {"code": "rate_limit_exceeded"})), b"")
    assert (heard, relay.has_begun) == ([], False)
    events = [*OPENINGS[name], *EVENTS[name]("4", "2")]
    relay.post(Streaming(*events), b"")
    assert b"".join(heard) == sse(*events)
    assert b'"4"' in heard[0] and b'"2"' not in heard[0]


def test_a_long_wait_for_output_is_not_kept_from_the_agent(monkeypatch):
    monkeypatch.setattr(calls, "_LONGEST_HOLD_S", -1)
    heard = []
    calls.Relay(True, heard.append).post(Streaming({"type": "ping"}), b"")
    assert heard == [sse({"type": "ping"})]
