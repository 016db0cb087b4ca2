"""A transcript as the JSON that a record holds. docs/reference/agents.md describes it."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from benchlock.core.hashing import canonical_json
from benchlock.core.message import Finish, Message, Reasoning, Text, ToolCall, Usage
from benchlock.core.protocols import RUN_COMMAND
from benchlock.core.reply import Reply
from benchlock.core.transcript import Ending, Event, Observation, ToolUse, Transcript, Turn

_Json = dict[str, Any]
_FINISH_REASONS = {Ending.FINISHED: Finish.STOP, Ending.CUT_OFF: Finish.LENGTH}


def encode_trace(transcript: Transcript) -> bytes:
    trace = {
        "turns": [_stored_turn(turn) for turn in transcript.turns],
        "ending": transcript.ending,
        "message": transcript.answer,
        "observed": {each.name: each.value for each in transcript.observations},
    }
    # One lone surrogate would make a trace unreadable to SQL. The raw reply keeps it.
    valid = json.dumps(trace, ensure_ascii=False).encode(errors="replace")
    return canonical_json(json.loads(valid)).encode()


def decode_trace(text: str | bytes) -> Transcript:
    trace = json.loads(text)
    events = [event for turn in trace["turns"] for event in _events(turn)]
    events += (Observation(*each) for each in trace["observed"].items())
    return Transcript(events, Ending(trace["ending"]))


def encode_output(text: str) -> bytes:
    """The short form, for a trial that is one reply and was no call of ours."""
    return json.dumps({"output": text}).encode()


def decode_output(evidence: bytes) -> str | None:
    """None for a trace."""
    return json.loads(evidence)["output"] if evidence.startswith(b'{"output"') else None


def encode_calls(calls: Sequence[ToolCall]) -> str:
    """The arguments stay text, as the model wrote them."""
    return json.dumps([{"name": call.name, "arguments": call.arguments} for call in calls])


def decode_calls(text: str | None) -> list[ToolCall]:
    return [ToolCall(None, **each) for each in json.loads(text or "[]")]


def said_in(reply: Message) -> dict[str, Any]:
    """A record's columns for a decoded reply."""
    calls = encode_calls(made) if (made := reply.tool_calls) else "[]"
    return {"text": reply.text, "reasoning": reply.reasoning, "tool_calls": calls}


def transcript_of(reply: Reply) -> Transcript:
    if reply.trace:
        return decode_trace(reply.trace)
    calls = () if reply.tool_calls in (None, "[]") else decode_calls(reply.tool_calls)
    return Transcript([Message.assistant(reply.text, *calls)], Ending.of(reply.finish_reason))


def finish_reason(ending: Ending) -> str:
    """As the answers table spells it."""
    return _FINISH_REASONS.get(ending, ending).value


def _stored_turn(turn: Turn) -> _Json:
    reply = turn.reply
    unrun = () if turn.tools else reply.tool_calls
    of_a_model = {
        "reasoning": reply.reasoning,
        "input_tokens": reply.usage.input_tokens,
        "output_tokens": reply.usage.output_tokens,
        "duration_ms": reply.duration_ms,
    }
    return {
        **({"asked": turn.asked.text} if turn.asked else {}),
        **(of_a_model if set(of_a_model.values()) != {None} else {}),
        "text": reply.text,
        "commands": [_stored_tool(each) for each in turn.tools],
        **({"tool_calls": list(map(asdict, unrun))} if unrun else {}),
    }


def _stored_tool(use: ToolUse) -> _Json:
    if use.error is not None and use.tool is None:
        return {"command": None, "error": use.error, "arguments": use.arguments}
    if use.error is not None:
        return {"command": use.arguments, "error": use.error}
    if use.tool == RUN_COMMAND and isinstance(use.result, dict):
        return {"command": use.arguments, **use.result}
    return {"command": None, "tool": use.tool, "arguments": use.arguments, "output": use.result}


def _events(turn: _Json) -> Iterator[Event]:
    if asked := turn.get("asked"):
        yield Message.user(asked)
    written = ((Reasoning, turn.get("reasoning")), (Text, turn.get("text")))
    calls = (ToolCall(**each) for each in turn.get("tool_calls", ()))
    yield Message(
        "assistant",
        (*(part(text) for part, text in written if text), *calls),
        usage=Usage(turn.get("input_tokens"), turn.get("output_tokens")),
        duration_ms=turn.get("duration_ms"),
    )
    for tool in turn["commands"]:
        command, error = tool.pop("command"), tool.get("error")
        if command is None:
            yield ToolUse(tool.get("tool"), tool.get("arguments", ""), tool.get("output"), error)
        else:
            yield ToolUse(RUN_COMMAND, command, tool if error is None else None, error)
