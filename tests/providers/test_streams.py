import json

import pytest
from support.streams import EVENTS, chat_events, sse
from support.vendor_replies import CHAT_APIS

from benchlock.core.message import Finish, ToolCall
from benchlock.models import PROVIDERS, Failure, Fault
from benchlock.models.streams import asking_for_stream, unstreamed
from benchlock.store.scanning import scan_texts

every_provider = pytest.mark.parametrize("name", CHAT_APIS)
OVERLOADED = {"type": "error", "error": {"type": "overloaded_error"}}


def decode(name, body):
    return PROVIDERS[name].decode(200, body, 2)


@every_provider
@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_pieces_are_joined(name, line_end):
    body = b": waiting\n\n" + sse(*EVENTS[name]("<think>Lyon</th", "ink>Pa", "ris"))
    message = decode(name, body.replace(b"\n", line_end)).message
    assert (message.text, message.reasoning, message.finish) == ("Paris", "Lyon", Finish.STOP)
    assert (message.usage.input_tokens, message.usage.output_tokens) == (100, 10)


@pytest.mark.parametrize(
    "opening", [b"\xef\xbb\xbf", b"\r\n", b"retry: 5\n\n", b"x-queue: 3\r\n\r\n", b"ping\n\n"]
)
def test_a_stream_is_known_however_it_opens(opening):
    assert decode("openai", opening + sse(*chat_events("4", "2"))).message.text == "42"


@every_provider
def test_a_stream_cut_at_any_byte_is_whole_or_a_failed_call(name):
    body = sse(*EVENTS[name]("4", "2"))
    outcomes = [decode(name, body[:end]) for end in range(len(body) + 1)]
    assert {each.message.text for each in outcomes if not isinstance(each, Failure)} == {"42"}


@every_provider
def test_an_unreadable_event_is_never_skipped(name):
    first, *others = EVENTS[name]("4", "2")
    assert decode(name, sse(first, '{"cut', *others)).fault is Fault.CONNECTION


@every_provider
def test_an_error_may_be_billed_only_once_output_has_begun(name):
    assert decode(name, sse(OVERLOADED)).fault is Fault.OVERLOADED
    assert decode(name, sse(*EVENTS[name]("4", "2")[:2], OVERLOADED)).fault is Fault.SERVER


def test_a_gateways_end_marker_does_not_finish_an_answer():
    assert decode("openai", sse(chat_events("4")[0], "[DONE]")).fault is Fault.CONNECTION


def test_a_character_may_span_two_events():
    assert decode("openai", sse(*chat_events("\ud83d", "\ude00"))).message.text == "\U0001f600"


def test_parallel_tool_calls_are_joined_by_index():
    pieces = [
        {"index": 0, "id": "a", "function": {"name": "f", "arguments": '{"x"'}},
        {"index": 1, "id": "b", "function": {"name": "g", "arguments": "{"}},
        {"index": 0, "function": {"arguments": ":1}"}},
        {"index": 1, "function": {"arguments": "}"}},
    ]
    chunks = [{"choices": [{"delta": {"tool_calls": [piece]}}]} for piece in pieces]
    message = decode("openai", sse(*chunks, *chat_events())).message
    assert message.tool_calls == (ToolCall("a", "f", '{"x":1}'), ToolCall("b", "g", "{}"))


@every_provider
def test_asking_for_a_stream_changes_nothing_else(name):
    fields = PROVIDERS[name].stream_fields
    body = json.loads(asking_for_stream(b'{"a":{"b":1}}', fields))
    assert (body, unstreamed(body)) == ({"a": {"b": 1}, **fields}, {"a": {"b": 1}})


@every_provider
def test_the_scan_finds_what_a_stream_has_split(name):
    address = "ada.lovelace@" + "engines.org"
    [whole] = scan_texts({"reply": f"Ask {address}"})
    assert whole.name in {
        leak.name for leak in scan_texts({"reply": sse(*EVENTS[name](*f"Ask {address}"))})
    }
