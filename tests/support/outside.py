"""A scripted outside agent, and scripted streams that call a tool."""

import json
import sys

from support.endpoint import Raw
from support.streams import USAGE, chat_events, gemini_events, responses_events, sse

CLIENT = """
import json, os, subprocess, sys, urllib.error, urllib.request

URL, KEY = os.environ["BENCHLOCK_BASE_URL"], os.environ["BENCHLOCK_API_KEY"]
TOOLS = [{"type": "function", "function": {"name": "bash"}}]
messages = [{"role": "user", "content": os.environ["BENCHLOCK_INSTRUCTION"]}]

def post(path="/chat/completions", key=KEY, **body):
    body = {"model": os.environ["BENCHLOCK_MODEL"], "messages": messages, "tools": TOOLS} | body
    headers = {"Authorization": f"Bearer {key}"}
    request = urllib.request.Request(URL + path, json.dumps(body).encode(), headers)
    try:
        return urllib.request.urlopen(request)
    except urllib.error.HTTPError as error:
        return error

def work():
    while True:
        messages.append(reply := json.load(post())["choices"][0]["message"])
        if not reply.get("tool_calls"):
            return
        for call in reply["tool_calls"]:
            command = json.loads(call["function"]["arguments"]).get("command", "echo edited")
            code, output = subprocess.getstatusoutput(command)
            told = f"exit {code}\\n{output}"
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": told})
"""
ANTHROPIC_WORK = """
TOOLS = [{"name": "bash", "input_schema": {"type": "object"}}]
while True:
    assert json.load(post("/v1/messages/count_tokens"))["input_tokens"]
    content = json.load(post("/v1/messages", thinking={"type": "adaptive"}))["content"]
    if (call := content[-1])["type"] != "tool_use":
        break
    told = "exit %d\\n%s" % subprocess.getstatusoutput(call["input"]["command"])
    result = {"type": "tool_result", "tool_use_id": call["id"], "content": told}
    messages += [{"role": "assistant", "content": content}, {"role": "user", "content": [result]}]
"""
SHELL = {"tool": "bash", "result": r"exit (?P<exit_code>\d+)\n(?P<output>.*)"}
PYTHON = sys.executable


def write_agent(workspace, code="work()", client=CLIENT, **keys):
    """conf/agents/mine.yaml, which runs the code after the client's."""
    usual = {
        "api": "openai",
        "programs": [PYTHON],
        "files": {"/tmp/agent.py": client + code},
        "command": f"{PYTHON} -S /tmp/agent.py",
        "skills_dir": "~/skills",
        "shell": SHELL,
    }
    workspace.write("conf/agents/mine.yaml", {"mine": usual | keys})


def streamed(events):
    return Raw(200, sse(*events), {"Content-Type": "text/event-stream"})


def chat_stream(call_id, tool=None, arguments=None, text="Done."):
    if tool is None:
        return streamed(chat_events(text))
    function = {"name": tool, "arguments": json.dumps(arguments)}
    call = {"index": 0, "id": call_id, "type": "function", "function": function}
    delta = {"index": 0, "delta": {"role": "assistant", "tool_calls": [call]}}
    closing = {"index": 0, "delta": {}, "finish_reason": "tool_calls"}
    return streamed([{"choices": [delta]}, {"choices": [closing]}, *chat_events()[1:]])


def named_stream(events):
    """Anthropic's SDK reads only the events that have a name."""
    lines = (f"event: {each['type']}\ndata: {json.dumps(each)}\n\n" for each in events)
    return Raw(200, "".join(lines).encode(), {"Content-Type": "text/event-stream"})


def responses_reply(call_id, tool=None, arguments=None, text="Done."):
    [message] = responses_events(text)[-1]["response"]["output"]
    message["content"][0]["annotations"] = []
    call = {"type": "function_call", "call_id": call_id, "name": tool}
    item = call | {"arguments": json.dumps(arguments)} if tool else message | {"role": "assistant"}
    item |= {"id": f"item_{call_id}", "status": "completed"}
    about = {"id": call_id, "object": "response", "created_at": 1, "model": "scripted-1"}
    usage = USAGE | {"total_tokens": 110}
    return Raw(200, about | {"status": "completed", "output": [item], "usage": usage})


def responses_stream(call_id, tool=None, arguments=None, text="Done."):
    response = responses_reply(call_id, tool, arguments, text).body
    [item] = response["output"]
    delta = {"type": "response.output_text.delta", "item_id": item["id"], "delta": text}
    return streamed(
        [
            {"type": "response.created", "response": response | {"output": []}},
            {"type": "response.output_item.added", "output_index": 0, "item": item},
            *([] if tool else [delta]),
            {"type": "response.output_item.done", "output_index": 0, "item": item},
            {"type": "response.completed", "response": response},
        ]
    )


def anthropic_reply(call_id, tool=None, arguments=None, text="Done."):
    call = {"type": "tool_use", "id": call_id, "name": tool, "input": arguments}
    about = {"id": f"msg_{call_id}", "type": "message", "role": "assistant", "model": "scripted-1"}
    content = [call if tool else {"type": "text", "text": text}]
    ending = "tool_use" if tool else "end_turn"
    return Raw(200, about | {"content": content, "stop_reason": ending, "usage": USAGE})


def anthropic_stream(call_id, tool=None, arguments=None, text="Done."):
    message = anthropic_reply(call_id, tool, arguments, text).body
    opening = message["content"][0] | ({"input": {}} if tool else {"text": ""})
    delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
    delta = delta if tool else {"type": "text_delta", "text": text}
    ending = {"stop_reason": message["stop_reason"]}
    return named_stream(
        [
            {"type": "message_start", "message": message | {"content": [], "stop_reason": None}},
            {"type": "content_block_start", "index": 0, "content_block": opening},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": ending, "usage": USAGE},
            {"type": "message_stop"},
        ]
    )


def gemini_stream(call_id, tool=None, arguments=None, text="Done."):
    call = {"id": call_id, "name": tool, "args": arguments}
    part = {"functionCall": call} if tool else {"text": text}
    return streamed(
        [{"candidates": [{"content": {"role": "model", "parts": [part]}}]}, *gemini_events()]
    )
