"""Real replies of hosted providers, read by our decoders and by the vendors' own SDKs."""

import gzip
import json
import re
from collections import Counter
from functools import cache
from typing import NamedTuple

import anthropic
import httpx2
import openai
import pytest
from google import genai
from openai.lib.streaming.chat import ChatCompletionStreamState
from openai.types import CompletionUsage
from support.vendor_replies import CHAT_APIS
from support.workspace import SHARED

from benchlock.models import PROVIDERS, Completion, Failure
from benchlock.models.reasoning import split_reasoning
from benchlock.models.replies import believed_usage

RECORDINGS = SHARED / "data/recordings/replies.jsonl.gz"
pytestmark = [
    pytest.mark.skipif(not RECORDINGS.exists(), reason="the recordings are absent"),
    pytest.mark.filterwarnings("ignore::UserWarning"),
]
every_api = pytest.mark.parametrize("api", CHAT_APIS)


class Reading(NamedTuple):
    text: str | None
    calls: list
    input_tokens: int | None
    output_tokens: int | None
    cached_tokens: int


@cache
def recordings(api):
    with gzip.open(RECORDINGS) as lines:
        return [each for each in map(json.loads, lines) if each["api"] == api]


def decode(recording, version=3):
    body = recording["body"].encode()
    return PROVIDERS[recording["api"]].decode(recording["status"], body, version)


def ours(message):
    calls = [(call.name, loaded(call.arguments)) for call in message.tool_calls]
    usage = message.usage
    tokens = usage.input_tokens, usage.output_tokens, usage.cached_tokens or 0
    return Reading(message.text, calls, *tokens)


@every_api
def test_real_counts_are_believed(api):
    outcomes = (decode(each) for each in recordings(api))
    replies = [each.message for each in outcomes if isinstance(each, Completion)]
    # Groq's compound models put what their tools found into the reasoning, and do not count it.
    replies = [each for each in replies if "<tool>" not in (each.reasoning or "")]
    doubted = [each.usage for each in replies if believed_usage(each) != each.usage]
    assert [each for each in doubted if each.input_tokens and each.output_tokens] == []


@every_api
def test_version_3_reads_real_replies_as_version_2_does(api):
    for each in recordings(api):
        assert decode(each, 3) == decode(each, 2), each["source"]


def loaded(arguments):
    return json.loads(arguments or "{}")


class Sdk:
    """A vendor's client, whose every request is answered with a recording. It opens no socket."""

    def __init__(self, api):
        http = httpx2.Client(transport=httpx2.MockTransport(self._answer))
        url = "http://127.0.0.1"
        if api == "gemini":
            options = {"httpx_client": http, "base_url": url}
            self.client = genai.Client(api_key="none", http_options=options)
        else:
            kind = anthropic.Anthropic if api == "anthropic" else openai.OpenAI
            self.client = kind(api_key="none", base_url=url, http_client=http, max_retries=0)
        self._read = READERS[api]

    def read(self, recording):
        self._recording = recording
        reading = self._read(self.client, recording["stream"])
        return reading._replace(text=split_reasoning(reading.text, None, 2)[0])

    def _answer(self, request):
        kind = "text/event-stream" if self._recording["stream"] else "application/json"
        status, body = self._recording["status"], self._recording["body"]
        return httpx2.Response(status, headers={"content-type": kind}, text=body)


def read_chat(client, stream):
    reply = client.chat.completions.create(model="any", messages=[], stream=stream)
    chunks = list(reply) if stream else [reply]
    if stream:
        state = ChatCompletionStreamState()
        for chunk in chunks:
            for choice in chunk.choices:  # The SDK cannot join OpenRouter's citations.
                choice.delta.__pydantic_extra__.pop("annotations", None)
            state.handle_chunk(chunk)
        reply = state.current_completion_snapshot
    message = reply.choices[0].message
    calls = [(c.function.name, loaded(c.function.arguments)) for c in message.tool_calls or ()]
    text = message.content
    if type(text) is list:  # Mistral's
        text = "".join(part["text"] for part in text if part["type"] == "text")
    usages = [chunk.usage for chunk in chunks if chunk.usage]
    usage = usages[-1] if usages else CompletionUsage(**chunks[-1].x_groq["usage"])
    cached = usage.prompt_tokens_details and usage.prompt_tokens_details.cached_tokens
    cached = cached or getattr(usage, "num_cached_tokens", 0)
    # Gemini counts its thinking in the total alone.
    output = usage.total_tokens - usage.prompt_tokens
    return Reading(text, calls, usage.prompt_tokens, output, cached)


def read_responses(client, stream):
    reply = client.responses.create(model="any", input="", stream=stream)
    if stream:
        reply = list(reply)[-1].response
    calls = [(c.name, loaded(c.arguments)) for c in reply.output if c.type == "function_call"]
    usage = reply.usage
    cached = usage.input_tokens_details.cached_tokens
    return Reading(reply.output_text, calls, usage.input_tokens, usage.output_tokens, cached or 0)


def read_anthropic(client, stream):
    request = {"model": "any", "messages": [], "max_tokens": 1}
    if stream:
        with client.beta.messages.stream(**request) as events:
            reply = events.get_final_message()
    else:
        reply = client.beta.messages.create(**request)
    text = "".join(block.text for block in reply.content if block.type == "text")
    calls = [(block.name, block.input) for block in reply.content if block.type == "tool_use"]
    steps = [reply.usage, *(s for s in reply.usage.iterations or () if s.type != "message")]
    cached = sum(step.cache_read_input_tokens or 0 for step in steps)
    uncached = sum(step.input_tokens + (step.cache_creation_input_tokens or 0) for step in steps)
    return Reading(text, calls, uncached + cached, sum(s.output_tokens for s in steps), cached)


def read_gemini(client, stream):
    if stream:
        chunks = list(client.models.generate_content_stream(model="any", contents="?"))
    else:
        chunks = [client.models.generate_content(model="any", contents="?")]
    text = "".join(chunk.text or "" for chunk in chunks)
    calls = [(call.name, call.args or {}) for each in chunks for call in each.function_calls or ()]
    usage = chunks[-1].usage_metadata
    if usage.prompt_token_count is None:
        return Reading(text, calls, None, None, 0)
    prompt = usage.prompt_token_count + (usage.tool_use_prompt_token_count or 0)
    output = (usage.candidates_token_count or 0) + (usage.thoughts_token_count or 0)
    return Reading(text, calls, prompt, output, usage.cached_content_token_count or 0)


READERS = {
    "openai": read_chat,
    "openai-responses": read_responses,
    "anthropic": read_anthropic,
    "gemini": read_gemini,
}
SDK_ERRORS = (openai.APIError, anthropic.APIError, genai.errors.APIError)
# The recordings that hold no finished answer.
UNANSWERED = {
    "openai": {
        "rejected": 4,
        "no_model": 3,
        "rate_limit": 1,
        "bad_reply": 2,
        "bad_output": 4,
        "length": 1,
    },
    "openai-responses": {"rejected": 5, "bad_request": 1, "no_model": 1, "server": 5},
    "anthropic": {"bad_request": 1, "no_model": 1},
    "gemini": {"rejected": 1, "no_model": 1},
}


@every_api
def test_every_recording_is_read_as_the_vendors_sdk_reads_it(api):
    sdk, unanswered = Sdk(api), Counter()
    for recording in recordings(api):
        outcome = decode(recording)
        if isinstance(outcome, Failure) and recording["status"] == 200:
            unanswered[outcome.fault] += 1
            continue
        try:
            theirs = sdk.read(recording)
        except SDK_ERRORS:
            unanswered[
                outcome.fault if isinstance(outcome, Failure) else outcome.message.finish
            ] += 1
        else:
            assert ours(outcome.message) == theirs, recording["source"]
    assert unanswered == UNANSWERED[api]


@every_api
def test_no_stream_that_breaks_off_gives_a_shorter_answer(api):
    for recording in (each for each in recordings(api) if each["stream"]):
        whole, body = decode(recording).message, recording["body"]
        ends = [line.end() for line in re.finditer("\n", body)]
        for end in [len(body) // 3, len(body) // 2, *ends[:2], *ends[-8::2]]:
            cut = decode(recording | {"body": body[:end]})
            if isinstance(cut, Completion):
                assert (cut.message.parts, cut.message.finish) == (whole.parts, whole.finish)


def test_a_stated_cost_is_never_free():
    stated = [each for each in recordings("openai") if '"is_byok": true' in each["body"]]
    costs = [decode(each).message.usage.cost_usd for each in stated]
    assert len(costs) >= 2
    assert all(costs)
