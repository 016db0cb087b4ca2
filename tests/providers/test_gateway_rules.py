"""What the gateway makes of a request."""

import pytest

from benchlock.core.message import Message
from benchlock.models.gateway import reading
from benchlock.models.gateway.rules import FORMATS, RefusedError, Rules

IMAGE = "data:image/png;base64,AAAA"


def test_frozen_settings_win_null_ones_go_and_the_rest_is_the_agents():
    rules = Rules("openai", {"model": "m", "max_completion_tokens": 9}, ["temperature"])
    asked = {"messages": [], "model": "x", "max_tokens": 99, "n_predict": -1, "Model": "x"}
    sent = rules.apply(asked | {"temperature": 1, "top_p": 0.5, "service_tier": "priority"})
    assert sent == {"messages": [], "top_p": 0.5, "model": "m", "max_completion_tokens": 9}
    assert rules.apply(sent) == sent


def test_nested_settings():
    frozen = {"generationConfig": {"maxOutputTokens": 9}}
    rules = Rules("gemini", frozen, ["temperature", "reasoning_effort"], encoding=2)
    config = {"temperature": 1, "max_output_tokens": 99, "candidateCount": 8, "topK": 3}
    config["thinkingConfig"] = {"thinkingLevel": "HIGH", "includeThoughts": True}
    sent = rules.apply({"contents": [], "generationConfig": config, "generation_config": config})
    kept = {"topK": 3, "thinkingConfig": {"includeThoughts": True}, "maxOutputTokens": 9}
    assert sent == {"contents": [], "generationConfig": kept}


@pytest.mark.parametrize(
    ("api", "own", "rest", "planned"),
    [
        ("openai", {"reasoning_effort": "high"}, {}, {"reasoning_effort": "low"}),
        (
            "openai-responses",
            {"reasoning": {"effort": "high"}},
            {"reasoning": {}},
            {"reasoning": {"effort": "low"}},
        ),
        (
            "anthropic",
            {"thinking": {"type": "adaptive"}, "output_config": {"effort": "high"}},
            {"output_config": {}},
            {"output_config": {"effort": "low"}},
        ),
        (
            "gemini",
            {"generationConfig": {"thinkingConfig": {"thinkingBudget": 8192}}},
            {"generationConfig": {}},
            {"generationConfig": {"thinkingConfig": {"thinkingLevel": "low"}}},
        ),
    ],
)
def test_thinking_is_the_plans_or_absent_except_in_older_plans(api, own, rest, planned):
    said = {FORMATS[api].conversation: []}
    assert Rules(api, {}, []).apply(said | own) == said | rest
    assert Rules(api, planned, []).apply(said | own) == said | planned
    assert Rules(api, planned, []).apply(said | planned) == said | planned
    assert Rules(api, {}, [], encoding=2).apply(said | own) == said | own


def test_a_conversation_cannot_change_the_effort():
    update = {"type": "configuration_update", "reasoning": {"effort": "high"}}
    assert Rules("openai-responses", {}, []).apply({"input": [update]}) == {"input": []}
    note, effort = {"role": "system", "content": "Note"}, {"output_config": {"effort": "max"}}
    asked = {"messages": [note | effort, {"role": "system", "content": []} | effort]}
    assert Rules("anthropic", {}, []).apply(asked) == {"messages": [note]}
    assert Rules("anthropic", {}, [], encoding=2).apply(asked) == asked


def test_only_listed_headers_and_betas_pass_and_none_in_older_plans():
    given = [
        ("Anthropic-Version", "2023-06-01"),
        ("anthropic-beta", "context-1m-2025-08-07, effort-2025-11-24,fast-mode-2026-02-01"),
        ("anthropic-beta", "claude-code-20250219,interleaved-thinking-2025-05-14"),
        ("x-api-key", "dummy"),
    ]
    assert Rules("anthropic", {}, []).headers(given) == {
        "anthropic-version": "2023-06-01",
        "anthropic-beta": "claude-code-20250219,effort-2025-11-24",
    }
    assert Rules("anthropic", {}, [], encoding=2).headers(given) == {}
    assert Rules("openai", {}, []).headers(given) == {}


def test_tools_that_the_provider_would_run_are_dropped():
    own = [{"type": "function", "name": "a"}, {"type": "custom", "name": "apply_patch"}]
    hosted = [{"type": "web_search"}, {"type": "mcp"}, {"type": "tool_search"}]
    rules = Rules("openai-responses", {}, ["seed"])
    assert rules.apply({"input": "Go", "tools": own + hosted})["tools"] == own


@pytest.mark.parametrize(
    ("api", "part"),
    [
        ("openai", {"type": "image_url", "image_url": {"url": "https://example.com/a.png"}}),
        ("openai", {"type": "file", "file": {"file_id": "f"}}),
        ("openai-responses", {"type": "input_image", "image_url": "https://example.com/a.png"}),
        ("openai-responses", {"type": "input_image", "file_id": "f"}),
        ("anthropic", {"type": "tool_result", "content": [{"type": "document"}]}),
        ("anthropic", {"type": "image", "source": {"type": "url", "url": "https://example.com"}}),
        ("gemini", {"fileData": {"fileUri": "https://example.com"}}),
        ("gemini", {"inlineData": {"mimeType": "application/pdf", "data": "AAAA"}}),
    ],
)
def test_input_of_no_known_size_is_refused(api, part):
    rules = Rules(api, {}, [])
    with pytest.raises(RefusedError, match="only text and inline images"):
        rules.apply({rules.format.conversation: [{"role": "user", "content": [part]}]})


def test_an_inline_image_and_an_address_in_a_tools_arguments_pass():
    image = {"type": "image_url", "image_url": {"url": IMAGE}}
    call = {"type": "tool_use", "input": {"url": "https://example.com"}}
    body = {"messages": [{"content": [image, call]}]}
    assert Rules("openai", {}, []).apply(body) == body


def test_a_custom_tool_call_and_its_result_are_read():
    call = {"type": "custom_tool_call", "call_id": "c", "name": "apply_patch", "input": "+a"}
    [read] = reading.with_all_calls(Message("assistant", (), native=[call])).tool_calls
    assert (read.id, read.name, read.arguments) == ("c", "apply_patch", "+a")
    result = {"type": "custom_tool_call_output", "call_id": "c", "output": "ok"}
    assert reading.relayed_call([result | {"output": "old"}, call, result], True).results == [
        ("c", "ok", None)
    ]
