"""Requests and sample replies, held against the types in the vendors' own SDKs."""

import base64
import json
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

import anthropic.types
import pytest
import yaml
from anthropic.types import message_create_params
from google.genai import types as genai
from openai.types.chat import ChatCompletion, completion_create_params
from openai.types.responses import Response, response_create_params
from pydantic import TypeAdapter
from support.vendor_replies import CHAT_APIS, REPLIES, as_bytes

from benchlock.core.errors import BenchlockError
from benchlock.core.message import Image, Message, Tool, ToolCall, ToolResult
from benchlock.models import PROVIDERS, Request
from benchlock.models.images import IMAGE_TOKENS, input_bound

SCHEMA = {
    "type": "object",
    "properties": {"command": {"type": "string"}},
    "required": ["command"],
    "additionalProperties": False,
}
SETTINGS = {
    "max_tokens": 77,
    "temperature": 0.25,
    "top_p": 0.75,
    "seed": 1234,
    "stop": "END",
    "reasoning_effort": "low",
}
LACKS = {
    "openai": (),
    "openai-responses": ("seed", "stop"),
    "anthropic": ("temperature", "top_p", "seed"),
    "gemini": (),
}
REQUEST_TYPES = {
    "openai": completion_create_params.CompletionCreateParamsNonStreaming,
    "openai-responses": response_create_params.ResponseCreateParamsNonStreaming,
    "anthropic": message_create_params.MessageCreateParamsNonStreaming,
}
REPLY_TYPES = {
    "openai": ChatCompletion,
    "openai-responses": Response,
    "anthropic": anthropic.types.Message,
    "gemini": genai.GenerateContentResponse,
}
PLAIN = Request(model="scripted-1", messages=[Message.user("Why?")], generation={"max_tokens": 77})
VENDOR_FILES = [
    "openai",
    "openai-responses",
    "anthropic",
    "gemini",
    "openrouter",
    "vercel",
    "kaggle",
]
LOCAL_FILES = ["ollama", "vllm", "llamacpp"]

every_provider = pytest.mark.parametrize("name", CHAT_APIS)
adapter = cache(TypeAdapter)


def consumed(value):
    """Pydantic checks an Iterable only as it is read."""
    if isinstance(value, dict):
        return {key: consumed(item) for key, item in value.items()}
    return [consumed(item) for item in value] if isinstance(value, list | Iterator) else value


def assert_sdk_accepts(name, body):
    if name != "gemini":
        # Validation drops what a type does not declare, so equality shows that nothing is unknown.
        assert consumed(adapter(REQUEST_TYPES[name]).validate_python(body)) == body
        return
    # Google's types forbid unknown fields.
    rest = dict(body)
    for content in [*rest.pop("contents"), rest.pop("systemInstruction", {})]:
        genai.Content.model_validate_json(json.dumps(content))
    for tool in rest.pop("tools", []):
        genai.Tool.model_validate(tool)
    genai.GenerationConfig.model_validate(rest.pop("generationConfig"))
    assert not rest


def full_request(name, reply):
    completion = PROVIDERS[name].decode(200, as_bytes(reply))
    results = [
        ToolResult(call, "no such folder", is_error=True) for call in completion.message.tool_calls
    ]
    return Request(
        model="scripted-1",
        messages=[
            Message.system("Be brief."),
            Message.user("Why?"),
            completion.message,
            Message.tool(*results),
            Message.assistant("So."),
            Message.user("And?"),
        ],
        generation={key: value for key, value in SETTINGS.items() if key not in LACKS[name]},
        schema=SCHEMA,
        tools=[Tool("shell", "Run a command.", SCHEMA)],
    )


@every_provider
def test_the_sample_reply_is_one_that_the_vendor_could_send(name):
    assert REPLY_TYPES[name].model_validate_json(as_bytes(REPLIES[name]))


@every_provider
def test_a_request_with_everything_fits_the_sdk(name):
    reply = json.loads(as_bytes(REPLIES[name]))
    if name == "openai":  # Other servers add these two, which OpenAI's types lack.
        message = reply["choices"][0]["message"]
        del message["reasoning_content"], message["tool_calls"][0]["extra_content"]
    body = PROVIDERS[name].encode(full_request(name, reply))
    assert_sdk_accepts(name, body)
    for sent in ("Be brief.", "Why?", "no such folder", "So.", "And?", "Run a command."):
        assert sent in json.dumps(body)
    assert json.dumps(body).count('"call_1"') == 2


@pytest.mark.parametrize(
    ("name", "sent", "received"),
    [
        ("openai", lambda b: b["messages"][2], lambda r: r["choices"][0]["message"]),
        ("openai-responses", lambda b: b["input"][1:4], lambda r: r["output"]),
        ("anthropic", lambda b: b["messages"][1]["content"], lambda r: r["content"]),
        ("gemini", lambda b: b["contents"][1], lambda r: r["candidates"][0]["content"]),
    ],
)
def test_the_assistants_turn_is_replayed_as_received(name, sent, received):
    body = PROVIDERS[name].encode(full_request(name, REPLIES[name]))
    assert json.dumps(sent(body)) == json.dumps(received(REPLIES[name]))


@every_provider
def test_settings_show_the_schema_and_none_of_the_conversation(name):
    provider = PROVIDERS[name]
    shown = json.dumps(provider.settings(provider.encode(full_request(name, REPLIES[name]))))
    assert json.dumps(SCHEMA) in shown
    assert not any(text in shown for text in ("Be brief.", "Why?", "Run a command."))


@every_provider
@pytest.mark.parametrize("setting", [*SETTINGS, "top_k"])
def test_a_setting_is_sent_or_refused_but_never_dropped(name, setting):
    value = SETTINGS.get(setting, 5)
    request = replace(PLAIN, generation={setting: value})
    if setting in (*LACKS[name], "top_k"):
        with pytest.raises(BenchlockError, match=f"generation: {{{setting}: null}}"):
            PROVIDERS[name].encode(request)
    else:
        assert json.dumps(value).lower() in json.dumps(PROVIDERS[name].encode(request)).lower()


def test_the_cap_goes_under_the_servers_name_for_it():
    body = PROVIDERS["openai"].encode(replace(PLAIN, cap_field="max_completion_tokens"))
    assert (body["max_completion_tokens"], body.get("max_tokens")) == (77, None)
    with pytest.raises(BenchlockError, match="cap_field"):
        PROVIDERS["openai"].encode(replace(PLAIN, cap_field="max_token"))


def test_extra_body_adds_at_any_depth():
    request = replace(PLAIN, extra_body={"generationConfig": {"topK": 3}})
    config = PROVIDERS["gemini"].encode(request)["generationConfig"]
    assert config == {"maxOutputTokens": 77, "topK": 3}


@pytest.mark.parametrize(
    ("name", "extra"),
    [
        ("openai", {"max_completion_tokens": 9999}),
        ("openai", {"n": 5}),
        ("openai", {"messages": []}),
        ("anthropic", {"stream": True}),
        ("gemini", {"generationConfig": {"maxOutputTokens": 9999}}),
        ("gemini", {"generationConfig": None}),
    ],
)
def test_extra_body_cannot_change_the_cap_or_the_conversation(name, extra):
    with pytest.raises(BenchlockError, match="`extra_body` may not set"):
        PROVIDERS[name].encode(replace(PLAIN, extra_body=extra))


@pytest.mark.parametrize(
    ("name", "path", "header"),
    [
        ("openai", "chat/completions", ("Authorization", "Bearer k")),
        ("openai-responses", "responses", ("Authorization", "Bearer k")),
        ("anthropic", "messages", ("x-api-key", "k")),
        ("gemini", "models/a%3Fb:generateContent", ("x-goog-api-key", "k")),
    ],
)
def test_address_and_key(name, path, header):
    provider = PROVIDERS[name]
    assert provider.url("http://h/v1/?v=2", "models/a?b") == f"http://h/v1/{path}?v=2"
    assert header in provider.headers("k").items()
    assert header[0] not in provider.headers(None)


@pytest.mark.parametrize("file", VENDOR_FILES + LOCAL_FILES)
def test_a_shipped_model_file_works_under_the_default_settings(file):
    path = Path(__file__).parents[2] / "conf" / "models" / f"{file}.yaml"
    ((key, model),) = yaml.safe_load(path.read_text()).items()
    assert key == file
    assert (model.get("price") == {"input": 0, "output": 0}) == (file in LOCAL_FILES)
    generation = {"max_tokens": 77, "temperature": 0} | model.get("generation", {})
    request = replace(
        PLAIN,
        generation={key: value for key, value in generation.items() if value is not None},
        cap_field=model.get("cap_field", "max_tokens"),
        extra_body=model.get("extra_body", {}),
    )
    body = PROVIDERS[model["provider"]].encode(request)
    if file == "openrouter":
        assert body.pop("provider") == {"require_parameters": True}
    assert_sdk_accepts(model["provider"], body)


PICTURE = Image("image/png", b"\x89PNG" * 300)


@every_provider
def test_a_written_history_with_an_image_fits_the_sdk(name):
    calls = [ToolCall(f"call_{n}", "shell", '{"command": "ls"}') for n in (1, 2)]
    messages = [
        Message.user("What is this?", PICTURE),
        Message.assistant("Let me look.", *calls),
        *(Message.tool(ToolResult(call, "a.png")) for call in calls),
        Message.user("And?"),
    ]
    body = PROVIDERS[name].encode(replace(PLAIN, messages=messages, tools=[Tool("shell", "", {})]))
    assert_sdk_accepts(name, body)
    assert base64.b64encode(PICTURE.data).decode() in json.dumps(body)
    assert json.dumps(body).count('"call_2"') == 2


@every_provider
def test_an_image_is_reserved_for_whatever_the_size_of_its_file(name):
    def bound(*images):
        request = replace(PLAIN, messages=[Message.user("An image?", *images)])
        return input_bound(json.dumps(PROVIDERS[name].encode(request)).encode())

    assert bound() < 200
    assert bound(PICTURE) == bound(Image("image/png", b"tiny")) > IMAGE_TOKENS
    assert 2 * IMAGE_TOKENS < bound(PICTURE, PICTURE) < 2 * IMAGE_TOKENS + 1000


@pytest.mark.parametrize(
    ("version", "continues", "marks"), [(1, True, 0), (2, False, 0), (2, True, 3)]
)
def test_a_conversation_is_marked_for_anthropics_cache(version, continues, marks):
    request = full_request("anthropic", REPLIES["anthropic"])
    body = PROVIDERS["anthropic"].encode(replace(request, version=version, continues=continues))
    assert_sdk_accepts("anthropic", body)
    assert json.dumps(body).count("cache_control") == marks
    assert body["messages"][1]["content"] == REPLIES["anthropic"]["content"]
