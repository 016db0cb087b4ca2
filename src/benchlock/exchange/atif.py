"""Traces as ATIF, the trajectory format of Harbor, and back."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from benchlock.analysis.trials import Trial

SCHEMA = "ATIF-v1.8"
Json = dict[str, Any]

_TOKENS = {"input_tokens": "prompt_tokens", "output_tokens": "completion_tokens"}
_OUTCOME = ("exit_code", "timed_out", "truncated", "duration_ms")
# What Harbor's agents call a shell tool's argument.
_COMMAND_KEYS = ("command", "cmd", "keystrokes")


def to_atif(trial: Trial, system: str | None, prompt: str, agent: Json, keys: Json) -> Json:
    """`keys` say which trial it is. What ATIF has no field for goes under `extra`."""
    trace = trial.trace or {}
    turns = trace["turns"]
    steps = [{"source": "system", "message": system}] if system else []
    steps.append({"source": "user", "message": prompt})
    steps += [_step(turn, number) for number, turn in enumerate(turns, start=1)]
    totals = {
        f"total_{theirs}": sum(counts)
        for ours, theirs in _TOKENS.items()
        if (counts := [turn.get(ours) for turn in turns]) and None not in counts
    }
    outcome = {"passed": trial.passed, "cause": trial.cause, "ending": trace["ending"]}
    return {
        "schema_version": SCHEMA,
        "session_id": "{run_id}/{scenario_id}/{repeat}".format(**keys),
        "agent": agent,
        "steps": [{"step_id": number, **step} for number, step in enumerate(steps, start=1)],
        "final_metrics": {**totals, "total_steps": len(steps)},
        "extra": {**keys, **outcome, "rewards": trace["observed"].get("rewards")},
    }


def _step(turn: Mapping[str, Any], number: int) -> Json:
    commands = {f"call-{number}-{index}": each for index, each in enumerate(turn["commands"], 1)}
    results = [_result(name, done) for name, done in commands.items()]
    optional = {
        "reasoning_content": turn.get("reasoning"),
        "tool_calls": [_call(name, done) for name, done in commands.items()],
        "observation": results and {"results": results},
        "metrics": {
            theirs: turn[ours] for ours, theirs in _TOKENS.items() if turn.get(ours) is not None
        },
    }
    present = {name: value for name, value in optional.items() if value}
    return {"source": "agent", "message": turn["text"] or "", **present}


def _call(name: str, done: Json) -> Json:
    call = {"tool_call_id": name, "function_name": "run_command"}
    if done["command"] is None:
        return {**call, "arguments": {}, "extra": {"raw_arguments": done["arguments"]}}
    return {**call, "arguments": {"command": done["command"]}}


def _result(name: str, done: Json) -> Json:
    if "error" in done:
        return {"source_call_id": name, "content": f"error: {done['error']}"}
    return {
        "source_call_id": name,
        "content": "\n".join(filter(None, (done["stdout"], done["stderr"]))),
        "extra": {key: done[key] for key in _OUTCOME if key in done},
    }


def turns_from_atif(trajectory: Mapping[str, Any]) -> list[Json]:
    """The agent's steps. ATIF has one stream of output and no exit status."""
    steps = (step for step in trajectory["steps"] if step["source"] == "agent")
    return [_turn(step) for step in steps if not step.get("is_copied_context")]


def _turn(step: Json) -> Json:
    calls, metrics = step.get("tool_calls") or [], step.get("metrics") or {}
    outputs: dict[str, list[str]] = {call["tool_call_id"]: [] for call in calls}
    for result in (step.get("observation") or {}).get("results", []) if calls else ():
        # A terminal's agent sees one screen for all of its calls.
        owner = result.get("source_call_id") or calls[-1]["tool_call_id"]
        outputs[owner].append(_text(result.get("content")))
    unknown = {"stderr": "", "exit_code": None, "timed_out": False, "truncated": False}
    return {
        "text": _text(step["message"]) or None,
        "reasoning": step.get("reasoning_content"),
        **{ours: metrics.get(theirs) for ours, theirs in _TOKENS.items()},
        "commands": [
            {"command": _command(call), "stdout": "\n".join(outputs[call["tool_call_id"]])}
            | unknown
            for call in calls
        ],
    }


def _command(call: Json) -> str:
    arguments = call["arguments"]
    found = (arguments[key] for key in _COMMAND_KEYS if isinstance(arguments.get(key), str))
    return next(found, f"{call['function_name']} {json.dumps(arguments, ensure_ascii=False)}")


def _text(content: str | Sequence[Json] | None) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(part.get("text") or f"[{part['type']}]" for part in content or ())
