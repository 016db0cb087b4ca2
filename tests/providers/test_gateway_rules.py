"""What the gateway makes of a request."""

import pytest

from benchlock.core.message import Message
from benchlock.models.gateway import reading
from benchlock.models.gateway.rules import RefusedError, Rules

IMAGE = "data:image/png;base64,AAAA"


def test_frozen_settings_win_null_ones_go_and_the_rest_is_the_agents():
    rules = Rules("openai", {"model": "m", "max_completion_tokens": 9}, ["temperature"])
    asked = {"messages": [], "model": "x", "max_tokens": 99, "n_predict": -1, "Model": "x"}
    sent = rules.apply(asked | {"temperature": 1, "top_p": 0.5, "service_tier": "priority"})
    assert sent == {"messages": [], "top_p": 0.5, "model": "m", "max_completion_tokens": 9}
    assert rules.apply(sent) == sent


def test_nested_settings():
    frozen = {"generationConfig": {"maxOutputTokens": 9}}
    rules = Rules("gemini", frozen, ["temperature", "reasoning_effort"])
    config = {"temperature": 1, "max_output_tokens": 99, "candidateCount": 8, "topK": 3}
    config["thinkingConfig"] = {"thinkingLevel": "HIGH", "includeThoughts": True}
    sent = rules.apply({"contents": [], "generationConfig": config, "generation_config": config})
    kept = {"topK": 3, "thinkingConfig": {"includeThoughts": True}, "maxOutputTokens": 9}
    assert sent == {"contents": [], "generationConfig": kept}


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
        ("c", "ok")
    ]
