"""Anthropic's and Gemini's formats, with their vendors' SDKs as the agents."""

import pytest
from support.endpoint import Raw
from support.outside import PYTHON, named_stream, streamed, write_agent
from support.streams import EVENTS
from support.vendor_replies import REPLIES

pytestmark = pytest.mark.needs("bwrap")

OPENING = """
import os
URL, KEY = os.environ["BENCHLOCK_BASE_URL"], os.environ["BENCHLOCK_API_KEY"]
"""
ANTHROPIC = """
import anthropic
client = anthropic.Anthropic(base_url=URL, api_key=KEY)
tools = [{"name": "shell", "input_schema": {"type": "object"}}]
tools.append({"type": "web_search_20250305", "name": "web_search"})
asked = dict(model="dearer", max_tokens=4000, tools=tools)
messages = [{"role": "user", "content": "Go"}]
assert 0 < client.messages.count_tokens(model="dearer", messages=messages).input_tokens < 50
betas = {"anthropic-beta": "effort-2025-11-24,fast-mode-2026-02-01"}
reply = client.messages.create(messages=messages, extra_headers=betas, **asked)
result = {"type": "tool_result", "tool_use_id": reply.content[-1].id, "content": "a.txt"}
messages.append({"role": "assistant", "content": reply.content})
messages.append({"role": "user", "content": [result]})
events = client.messages.create(messages=messages, stream=True, **asked)
print([event.delta.text for event in events if event.type == "content_block_delta"])
"""
GEMINI = """
from google import genai
client = genai.Client(api_key=KEY, http_options={"base_url": URL})
tools = [{"function_declarations": [{"name": "shell"}]}, {"google_search": {}}]
asked = dict(model="dearer", config={"tools": tools, "candidate_count": 4})
contents = [{"role": "user", "parts": [{"text": "Go"}]}]
assert 0 < client.models.count_tokens(model="dearer", contents=contents).total_tokens < 50
reply = client.models.generate_content(contents=contents, **asked)
result = {"name": "shell", "id": reply.function_calls[0].id, "response": {"output": "a.txt"}}
contents.append(reply.candidates[0].content)
contents.append({"role": "user", "parts": [{"function_response": result}]})
chunks = client.models.generate_content_stream(contents=contents, **asked)
print([chunk.text for chunk in chunks if chunk.text])
"""


STREAMS = {"anthropic": named_stream, "gemini": streamed}


@pytest.mark.parametrize(
    ("api", "code", "frozen"),
    [
        ("anthropic", ANTHROPIC, {"model": "mine", "max_tokens": 512}),
        ("gemini", GEMINI, {"generationConfig": {"maxOutputTokens": 512}}),
    ],
    ids=["anthropic", "gemini"],
)
def test_a_tool_call_and_then_a_stream(bench, workspace, endpoint, api, code, frozen):
    headers = {"Anthropic-Beta": "own"}
    workspace.model("mine", provider=api, generation={"max_tokens": 512}, headers=headers)
    write_agent(workspace, code, OPENING, api=api, command=f"{PYTHON} /tmp/agent.py", shell=None)
    bench.suite({"assert": [{"ran": "^ls$"}, {"output_equals": "a.txt"}]})
    replies = iter([Raw(200, REPLIES[api]), STREAMS[api](EVENTS[api]("One", "Two"))])
    endpoint.script = lambda request: next(replies)
    assert "has no `shell`" in bench.run("conditions.own.agent=mine", "max_turns=2").err
    trial = bench.trial()
    assert trial["passed"], trial
    assert trial["trace"]["message"] == "OneTwo"
    assert trial["trace"]["observed"]["agent"]["output"].endswith("['One', 'Two']\n")
    if api == "anthropic":
        assert endpoint.headers[0]["anthropic-beta"] == "own,effort-2025-11-24"
        assert "anthropic-beta: effort-2025-11-24" in trial["trace"]["observed"]["agent"]["headers"]
    for request in endpoint.requests:
        assert frozen.items() <= request.items() and len(request["tools"]) == 1
