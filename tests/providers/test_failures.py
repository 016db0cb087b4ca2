from datetime import UTC, datetime
from pathlib import Path

import pytest
from support.vendor_replies import as_bytes

from benchlock.models import PROVIDERS, Failure, Fault, Finish
from benchlock.models.policy import POLICY, retry_after_s, wait_s


def error(message="", **fields):
    return {"error": {"message": message, **fields}}


def exhausted(quota_id):
    details = [{"violations": [{"quotaId": quota_id}]}, {"retryDelay": "36s"}]
    return error("You exceeded your current quota", status="RESOURCE_EXHAUSTED", details=details)


def decode(status, reply):
    body = as_bytes(reply)
    first, *others = (provider.decode(status, body) for provider in PROVIDERS.values())
    assert all(other == first for other in others)
    return first


@pytest.mark.parametrize(
    ("status", "reply", "fault"),
    [
        (429, error(code="rate_limit_exceeded"), Fault.RATE_LIMIT),
        (429, b"Too many requests", Fault.RATE_LIMIT),
        (429, exhausted("RequestsPerMinute"), Fault.RATE_LIMIT),
        (429, exhausted("RequestsPerDay"), Fault.QUOTA),
        (429, [exhausted("RequestsPerDay")], Fault.QUOTA),
        (429, error(type="insufficient_quota", code="project_spend_limit_exceeded"), Fault.QUOTA),
        (
            429,
            error(type="rate_limit_error", details={"error_code": "enforced_spend_limit_reached"}),
            Fault.QUOTA,
        ),
        (400, error("You have reached your specified API usage limits."), Fault.QUOTA),
        (402, error("Insufficient credits", code=402), Fault.QUOTA),
        (403, {"message": "Estimated cost exceeds the quota"}, Fault.RESERVATION),
        (403, error(type="permission_error"), Fault.ACCESS),
        (401, b"", Fault.ACCESS),
        (400, error(details=[{"reason": "API_KEY_INVALID"}]), Fault.ACCESS),
        (400, error(status="FAILED_PRECONDITION"), Fault.ACCESS),
        (404, {"error": "model 'x' not found"}, Fault.NO_MODEL),
        (400, error("x is not a valid model ID"), Fault.NO_MODEL),
        (400, error(code="context_length_exceeded"), Fault.CONTEXT),
        (400, error("prompt is too long: 9 tokens > 8 maximum"), Fault.CONTEXT),
        (400, error("The input token count (9) exceeds the maximum"), Fault.CONTEXT),
        (500, error(type="exceed_context_size_error"), Fault.CONTEXT),
        (413, b"<html>Too large</html>", Fault.CONTEXT),
        (422, error("Unprocessable"), Fault.BAD_REQUEST),
        (307, b"", Fault.BAD_REQUEST),
        (408, b"", Fault.TIMEOUT),
        (409, b"", Fault.SERVER),
        (502, b"<html>Bad Gateway</html>", Fault.SERVER),
        (529, error(type="overloaded_error"), Fault.OVERLOADED),
    ],
)
def test_the_error_table(status, reply, fault):
    assert decode(status, reply).fault is fault


@pytest.mark.parametrize(
    ("status", "reply"),
    [
        (400, error("Blocked", code="invalid_prompt")),
        (400, error("Blocked", metadata={"error_type": "content_policy_violation"})),
        (403, error("Blocked", metadata={"reasons": ["violence"], "flagged_input": "..."})),
    ],
)
def test_a_policy_block_is_the_models_refusal(status, reply):
    outcome = decode(status, reply)
    assert (outcome.message.finish, outcome.message.text, outcome.refusal) == (
        Finish.REFUSAL,
        None,
        "Blocked",
    )


@pytest.mark.parametrize(
    ("reply", "remedy"),
    [
        (
            error("'max_tokens' is not supported. Use 'max_completion_tokens' instead."),
            "cap_field: max_completion_tokens",
        ),
        (error("Unrecognized request argument: max_completion_tokens"), "cap_field: max_tokens"),
        (error("max_tokens: 9999 > 8192"), "generation: {max_tokens:"),
        (error("Unsupported value", param="temperature"), "generation: {temperature: null}"),
        ({"detail": [{"loc": ["body", "seed"], "msg": "Extra input"}]}, "generation: {seed: null}"),
        (error("Bad", metadata={"raw": "top_p is unsupported"}), "generation: {top_p: null}"),
        (error("Thinking level is not supported"), "generation: {reasoning_effort: null}"),
        (error("Tools with reasoning_effort need /v1/responses"), "provider: openai-responses"),
        (error("scripted-1 does not support tools"), "tools: text"),
        (error("Invalid schema for response_format: 'temperature'"), "condition's schema"),
    ],
)
def test_a_rejected_setting_names_the_key_to_change(reply, remedy):
    outcome = decode(400, reply)
    assert outcome.fault is Fault.BAD_REQUEST
    assert remedy in outcome.message


def test_a_message_is_one_short_line_that_keeps_its_remedy():
    said = "temperature\n\x1b[31m see https://internal.example/x " + "very " * 100_000
    message = decode(400, error(said)).message
    assert message.isprintable()
    assert len(message) < 400
    assert "internal.example" not in message
    assert "{temperature: null}" in message


NOW = datetime(2030, 1, 1, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("value", "seconds"),
    [
        ("2", 2),
        (" 0.5 ", 0.5),
        ("86400", 86400),
        ("Tue, 01 Jan 2030 00:00:30 GMT", 30),
        ("Tue Jan  1 00:00:30 2030", 30),
        ("Mon, 01 Jan 2001 00:00:00 GMT", 0),
        *[(junk, None) for junk in ("-1", "nan", "inf", "", "soon", "9" * 400, "1 Jan 99999 0:0")],
    ],
)
def test_retry_after(value, seconds):
    assert retry_after_s({"retry-after": value}, NOW) == seconds


def test_milliseconds_come_first_unless_they_are_junk():
    assert retry_after_s({"retry-after-ms": "250", "retry-after": "1"}) == 0.25
    assert retry_after_s({"retry-after-ms": "nan", "retry-after": "1"}) == 1
    assert retry_after_s({}) is None


def test_geminis_wait_comes_from_the_body():
    assert decode(429, exhausted("RequestsPerMinute")).retry_after_s == 36


@pytest.mark.parametrize("fault", Fault)
def test_the_manual_states_each_faults_policy(fault):
    manual = (Path(__file__).parents[2] / "docs/reference/providers.md").read_text(encoding="utf-8")
    row = next(line for line in manual.splitlines() if line.startswith(f"| `{fault}` |"))
    policy = POLICY[fault]
    assert row.strip("| ").split(" | ")[2:] == [
        ("yes, as a group" if policy.slow_down else "yes") if policy.retry else "no",
        "by evidence"
        if policy.by_evidence
        else "model stops"
        if policy.stops_model or policy.slow_down
        else "trial lost",
        "yes" if policy.billable else "no",
    ]


def test_a_server_may_ask_for_a_longer_wait_but_not_a_shorter():
    assert retry_after_s({"retry-after-ms": "0", "retry-after": "1"}) == 1
    assert wait_s(Failure(Fault.RATE_LIMIT, "", retry_after_s=0.001), 3, backoff_s=1) >= 2
    assert wait_s(Failure(Fault.RATE_LIMIT, "", retry_after_s=90), 3, backoff_s=1) == 90
