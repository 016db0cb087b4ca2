import json
import subprocess
import sys
from dataclasses import replace

import pytest
from support.vendor_replies import ARGUMENTS, CHAT_APIS, REPLIES, as_bytes, chat

from benchlock.core.message import Finish, Message, Reasoning, Text, ToolCall, Usage
from benchlock.models import PROVIDERS, Failure, Fault
from benchlock.models.decoding import MAX_NESTING

every_provider = pytest.mark.parametrize("name", CHAT_APIS)


def decode(name, reply, status=200):
    return PROVIDERS[name].decode(status, as_bytes(reply))


def response(*output, **fields):
    return {"status": "completed", "output": output, **fields}


def said(text, **fields):
    return {"type": "message", "content": [{"type": "output_text", "text": text}], **fields}


def incomplete(reason):
    return response(status="incomplete", incomplete_details={"reason": reason})


def candidate(reason):
    return {"candidates": [{"finishReason": reason}]}


@every_provider
def test_every_spelling_gives_the_same_completion(name):
    outcome = decode(name, REPLIES[name])
    assert replace(outcome.message, native=None) == Message(
        "assistant",
        (Reasoning("hmm"), Text("42"), ToolCall("call_1", "shell", json.dumps(ARGUMENTS))),
        Finish.TOOL_CALLS,
        Usage(100, 30, 60, None if name == "gemini" else 10, 20),
    )
    assert (outcome.served_model, outcome.refusal) == ("scripted-1", None)
    assert list(outcome.reported.values()) in (["default"], ["standard"])


@pytest.mark.parametrize(
    ("name", "reply", "finish"),
    [
        ("openai", chat(None, "length", reasoning="Hmm"), Finish.LENGTH),
        ("openai", chat(""), Finish.STOP),
        ("openai", chat(None, "novel"), Finish.OTHER),
        ("openai", chat(None, "tool_calls"), Finish.BAD_OUTPUT),
        ("openai", chat(None, refusal="No."), Finish.REFUSAL),
        ("openai", {"choices": [{"finish_reason": "content_filter"}]}, Finish.REFUSAL),
        ("openai-responses", incomplete("max_output_tokens"), Finish.LENGTH),
        ("openai-responses", incomplete("content_filter"), Finish.REFUSAL),
        ("openai-responses", response(said("", content=[{"refusal": "No."}])), Finish.REFUSAL),
        ("openai-responses", response(error={"code": "bio_policy"}), Finish.REFUSAL),
        ("anthropic", {"content": [], "stop_reason": "refusal"}, Finish.REFUSAL),
        ("anthropic", {"content": [], "stop_reason": "max_tokens"}, Finish.LENGTH),
        (
            "anthropic",
            REPLIES["anthropic"] | {"stop_reason": "schema_enforcement_failed"},
            Finish.BAD_OUTPUT,
        ),
        ("gemini", {"promptFeedback": {"blockReason": "JAILBREAK"}}, Finish.REFUSAL),
        ("gemini", candidate("RECITATION"), Finish.REFUSAL),
        ("gemini", candidate("MAX_TOKENS"), Finish.LENGTH),
        ("gemini", candidate("MALFORMED_FUNCTION_CALL"), Finish.BAD_OUTPUT),
    ],
)
def test_the_models_own_failures_are_completions_with_no_text(name, reply, finish):
    outcome = decode(name, reply)
    assert (outcome.message.finish, outcome.message.text, outcome.message.tool_calls) == (
        finish,
        None,
        (),
    )


@pytest.mark.parametrize(
    ("name", "reply", "fault"),
    [
        ("openai", {"choices": None}, Fault.BAD_REPLY),
        ("openai", {"choices": []}, Fault.BAD_REPLY),
        ("openai", {"choices": [{"message": None, "finish_reason": "stop"}]}, Fault.BAD_REPLY),
        ("openai", chat(42), Fault.BAD_REPLY),
        ("openai", chat("partial", "error"), Fault.SERVER),
        ("openai", {"choices": [{"error": {"code": 429}}]}, Fault.SERVER),
        ("openai", {"error": {"code": 502, "message": "Upstream failed"}}, Fault.SERVER),
        ("openai", {"error": {"code": 429}}, Fault.RATE_LIMIT),
        ("openai", {"error": "model is loading"}, Fault.SERVER),
        ("openai-responses", response(error={"code": "server_error"}), Fault.SERVER),
        ("openai-responses", response(status="cancelled"), Fault.SERVER),
        ("anthropic", {"type": "error", "error": {"type": "overloaded_error"}}, Fault.OVERLOADED),
        ("gemini", candidate("PUP_LIMITED_DISABLED"), Fault.ACCESS),
        ("gemini", candidate("MISSING_THOUGHT_SIGNATURE"), Fault.BAD_REQUEST),
    ],
)
def test_a_failure_inside_200_is_never_an_answer(name, reply, fault):
    assert decode(name, reply).fault is fault


@pytest.mark.parametrize(
    ("content", "text", "reasoning"),
    [
        ("<think>a</think>\n\n42", "42", "a"),
        (" <think>a</think><think>b</think>42 ", "42 ", "a\n\nb"),
        ("<think>it is 42, or", None, "it is 42, or"),
        ("<think>\n\n</think>\n\n42", "42", None),
        ("a\n</think>\n\n42", "42", "a"),
        ("Write <think>a</think>\nlike so", "Write <think>a</think>\nlike so", None),
        ("It ends at </think>.", "It ends at </think>.", None),
        (" 42\n", " 42\n", None),
        ([{"type": "text", "text": "4"}, {"type": "reasoning", "text": "x"}], "4", None),
    ],
)
def test_reasoning_stays_out_of_the_text(content, text, reasoning):
    outcome = decode("openai", chat(content))
    assert (outcome.message.text, outcome.message.reasoning) == (text, reasoning)


def test_commentary_is_no_part_of_the_answer_that_follows_it():
    aside = said("Let me see.", phase="commentary")
    outcome = decode("openai-responses", response(aside, said("42", phase="final_answer")))
    assert (outcome.message.text, outcome.message.reasoning) == ("42", "Let me see.")
    assert decode("openai-responses", response(aside)).message.text == "Let me see."


@pytest.mark.parametrize("arguments", ['{}""', "", "[1]", "null", '{"a":1'])
def test_broken_tool_arguments_are_kept_raw(arguments):
    call = {"id": "c", "function": {"name": "shell", "arguments": arguments}}
    outcome = decode("openai", chat(None, tool_calls=[call]))
    assert outcome.message.tool_calls == (ToolCall("c", "shell", arguments),)
    assert outcome.message.finish is Finish.TOOL_CALLS


@pytest.mark.parametrize(
    ("usage", "expected"),
    [
        (None, Usage()),
        ({"prompt_tokens": 5}, Usage(5)),
        ({"prompt_tokens": True, "completion_tokens": -1, "cost": float("nan")}, Usage()),
        ({"prompt_tokens": 10**30, "cost": 10**400}, Usage()),
        ({"prompt_tokens": 5, "completion_tokens": 1, "total_tokens": 26}, Usage(5, 21)),
        ({"cost": 0.25}, Usage(cost_usd=0.25)),
        ({"cost": {"input_tokens_cost_nanodollars": 5}}, Usage()),
        (
            {"cost": {"input_tokens_cost_nanodollars": 5, "output_tokens_cost_nanodollars": 995}},
            Usage(cost_usd=1e-6),
        ),
    ],
)
def test_usage_is_what_the_reply_states_and_otherwise_unknown(usage, expected):
    assert decode("openai", chat("42", usage=usage)).message.usage == expected


def test_gemini_leaves_out_a_count_of_zero():
    usage = {"promptTokenCount": 5, "thoughtsTokenCount": 9, "totalTokenCount": 14}
    outcome = decode("gemini", candidate("MAX_TOKENS") | {"usageMetadata": usage})
    assert outcome.message.usage == Usage(5, 9, reasoning_tokens=9)


def test_text_is_cleaned_and_the_native_turn_is_not():
    outcome = decode("openai", chat("a\ud83d\0\U0001f600"))
    assert outcome.message.text == "a\ufffd\ufffd\U0001f600"
    assert outcome.message.native["content"] == "a\ud83d\0\U0001f600"
    assert decode("openai", as_bytes(chat("a?")).replace(b"?", b"\xe2")).message.text == "a\ufffd"


def test_nesting_has_a_stated_limit():
    def nested(depth):
        return as_bytes(chat("42"))[:-1] + b', "x": ' + b"[" * depth + b"]" * depth + b"}"

    assert decode("openai", nested(MAX_NESTING - 1)).message.text == "42"
    assert decode("openai", nested(MAX_NESTING)).fault is Fault.BAD_REPLY


@every_provider
@pytest.mark.parametrize(
    "body",
    [b"", b"{}", b"null", b"[1]", b'{"id": "c', b"\xff\xfe", b"[" * 100_000, b"9" * 5000],
    ids=range(8),
)
def test_junk_is_a_bad_reply(name, body):
    assert decode(name, body).fault is Fault.BAD_REPLY
    assert decode(name, body, 502).fault is Fault.SERVER


def mutations(value):
    """The value with each of its parts in turn replaced by one of every type."""
    yield from (None, True, -1, 1e308, "\ud800\0\n", [], [[]], [None], {}, {"": {}})
    if isinstance(value, dict):
        for key, item in value.items():
            yield from (value | {key: other} for other in mutations(item))
    elif isinstance(value, list):
        for at, item in enumerate(value):
            yield from ([*value[:at], other, *value[at + 1 :]] for other in mutations(item))


ERROR = {
    "error": {
        "code": 400,
        "type": "t",
        "param": "p",
        "message": "m",
        "detail": [{"loc": ["body"], "msg": "m"}],
        "metadata": {"raw": "r", "error_type": "e"},
        "details": [{"reason": "r", "retryDelay": "1s", "violations": [{"quotaId": "q"}]}],
    }
}


@every_provider
@pytest.mark.parametrize("status", [200, 400])
def test_no_value_of_the_wrong_type_raises_or_gets_through(name, status):
    for reply in (*mutations(REPLIES[name]), *mutations(ERROR)):
        outcome = decode(name, reply, status)
        if isinstance(outcome, Failure):
            assert outcome.message.isprintable()
            continue
        texts = [
            outcome.message.text,
            outcome.message.reasoning,
            outcome.served_model,
            *outcome.reported.values(),
        ]
        texts += [part for c in outcome.message.tool_calls for part in (c.id, c.name, c.arguments)]
        assert all(text is None or b"\0" not in text.encode() for text in texts)


def test_decoding_loads_no_heavy_library():
    code = (
        "import sys, benchlock.models.prices as prices;"
        "prices.listed_rates('any', 'http://localhost:1/v1');"
        "print({'requests', 'urllib3', 'genai_prices'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
