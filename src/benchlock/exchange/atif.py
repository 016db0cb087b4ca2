"""Traces in ATIF, Harbor's format for trajectories."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from importlib.metadata import version
from itertools import takewhile
from pathlib import Path
from typing import Any
from urllib.parse import quote

from benchlock.core.errors import BenchlockError
from benchlock.core.files import shown, write_file
from benchlock.core.message import Message, Reasoning, Text, ToolCall, ToolResult, Usage
from benchlock.core.protocols import RUN_COMMAND, CommandResult
from benchlock.core.transcript import CALLS_BETWEEN, USED_CALLS, Event, ToolUse, Turn
from benchlock.models.decoding import mapping, parse
from benchlock.pipeline.rebuild import derived
from benchlock.report.trials import Trial, read_trials
from benchlock.sandbox.commands import Command, command_result
from benchlock.scorers.imported import OPENING, Opening
from benchlock.scorers.observers.verifier import REWARDS
from benchlock.solvers import solver_for
from benchlock.store.runs import Purpose
from benchlock.store.snapshot import ReportedRun, find_run
from benchlock.store.store import Store

SCHEMA = "ATIF-v1.8"
Json = dict[str, Any]

_TOKENS = {"input_tokens": "prompt_tokens", "output_tokens": "completion_tokens"}
_OUTCOME = ("exit_code", "timed_out", "truncated", "duration_ms")
# What Harbor's agents call a shell tool's argument.
_COMMAND_KEYS = ("command", "cmd", "keystrokes")


def to_atif(
    trial: Trial,
    system: str | None,
    prompt: str,
    agent: Json,
    keys: Json,
    earlier: Sequence[Message] = (),
) -> Json:
    """`keys` say which trial it is. What ATIF has no field for goes under `extra`.

    `earlier` are the examples and the history that were sent before the prompt.
    """
    transcript = trial.transcript
    turns = transcript.turns
    if own := transcript.observed(OPENING):
        system, prompt = own.system, own.prompt
    steps: list[Json] = [{"source": "system", "message": system}] if system else []
    steps += _copied(earlier)
    steps += [{"source": "user", "message": prompt}] if prompt or not earlier else []
    for number, turn in enumerate(turns, start=1):
        steps += [{"source": "user", "message": turn.asked.text or ""}] if turn.asked else []
        steps.append(_step(turn, number))
    totals = {
        f"total_{theirs}": sum(counts)
        for ours, theirs in _TOKENS.items()
        if (counts := [getattr(turn.reply.usage, ours) for turn in turns]) and None not in counts
    }
    outcome = {"passed": trial.passed, "cause": trial.cause, "ending": transcript.ending}
    used = [asdict(each) for each in transcript.observed(USED_CALLS) or ()]
    used += (
        {**asdict(call), "after_turn": turn}
        for turn, call in transcript.observed(CALLS_BETWEEN) or ()
    )
    extra = {**keys, **outcome, "rewards": transcript.observed(REWARDS)}
    return {
        "schema_version": SCHEMA,
        "session_id": "{run_id}/{scenario_id}/{repeat}".format(**keys),
        "agent": agent,
        "steps": [{"step_id": number, **step} for number, step in enumerate(steps, start=1)],
        "final_metrics": {**totals, "total_steps": len(steps)},
        "extra": {**extra, "used_calls": used} if used else extra,
    }


def _copied(messages: Sequence[Message]) -> list[Json]:
    """Marked as context, so that no reader takes these replies for the model's."""
    steps: list[Json] = []
    for message in messages:
        if message.role == "tool":
            steps[-1].setdefault("observation", {"results": []})["results"] += (
                {"source_call_id": each.call.id, "content": each.content}
                for each in message.parts_of(ToolResult)
            )
            continue
        source = "agent" if message.role == "assistant" else "user"
        steps.append({"source": source, "message": message.text or "", "is_copied_context": True})
        if message.tool_calls:
            steps[-1]["tool_calls"] = [_unrun(each.id or "", each) for each in message.tool_calls]
    return steps


def _unrun(name: str, call: ToolCall) -> Json:
    return _call(name, ToolUse(call.name, call.arguments))


def _step(turn: Turn, number: int) -> Json:
    commands = {f"call-{number}-{index}": each for index, each in enumerate(turn.tools, 1)}
    results = [_result(name, done) for name, done in commands.items()]
    calls = [_call(name, done) for name, done in commands.items()] or [
        _unrun(f"call-{number}-{index}", each)
        for index, each in enumerate(turn.reply.tool_calls, 1)
    ]
    optional = {
        "reasoning_content": turn.reply.reasoning,
        "tool_calls": calls,
        "observation": results and {"results": results},
        "metrics": {
            theirs: count
            for ours, theirs in _TOKENS.items()
            if (count := getattr(turn.reply.usage, ours)) is not None
        },
    }
    present = {name: value for name, value in optional.items() if value}
    return {"source": "agent", "message": turn.reply.text or "", **present}


def _call(name: str, done: ToolUse) -> Json:
    call = {"tool_call_id": name, "function_name": RUN_COMMAND}
    if done.tool is None:
        return {**call, "arguments": {}, "extra": {"raw_arguments": done.arguments}}
    if done.error or command_result(done):
        return {**call, "arguments": {"command": done.arguments}}
    arguments = mapping(parse(done.arguments.encode())) or {"input": done.arguments}
    return {**call, "function_name": done.tool, "arguments": arguments}


def _result(name: str, done: ToolUse) -> Json:
    if (result := command_result(done)) is None:
        content = f"error: {done.error}" if done.error else done.result
        return {"source_call_id": name, "content": content}
    return {
        "source_call_id": name,
        "content": "\n".join(filter(None, (result.stdout, result.stderr))),
        "extra": {key: getattr(result, key) for key in _OUTCOME},
    }


def events_from_atif(trajectory: Mapping[str, Any]) -> list[Event]:
    """The agent's steps and its prompt. ATIF has one stream of output and no exit status."""
    steps = [step for step in trajectory["steps"] if not step.get("is_copied_context")]
    events = [each for step in steps if step["source"] == "agent" for each in _events(step)]
    opening = list(takewhile(lambda step: step["source"] != "agent", steps))
    system, prompt = (
        "\n\n".join(_text(step["message"]) for step in opening if step["source"] == source)
        for source in ("system", "user")
    )
    return [*events, OPENING.of(Opening(system or None, prompt))] if prompt else events


def _events(step: Json) -> Iterator[Event]:
    calls, metrics = step.get("tool_calls") or [], step.get("metrics") or {}
    outputs: dict[str, list[str]] = {call["tool_call_id"]: [] for call in calls}
    for result in (step.get("observation") or {}).get("results", []) if calls else ():
        # A terminal's agent sees one screen for all of its calls.
        owner = result.get("source_call_id") or calls[-1]["tool_call_id"]
        outputs[owner].append(_text(result.get("content")))
    said = Reasoning(step.get("reasoning_content") or ""), Text(_text(step["message"]))
    usage = Usage(**{ours: metrics.get(theirs) for ours, theirs in _TOKENS.items()})
    yield Message("assistant", said, usage=usage)
    for call in calls:
        yield tool_run(
            call["function_name"], call["arguments"], "\n".join(outputs[call["tool_call_id"]])
        )


def tool_run(function: str, arguments: Json, output: str) -> ToolUse:
    """Another agent's tool call, as a command."""
    found = (arguments[key] for key in _COMMAND_KEYS if isinstance(arguments.get(key), str))
    command = next(found, f"{function} {json.dumps(arguments, ensure_ascii=False)}")
    return Command(command, CommandResult(output)).event()


def _text(content: str | Sequence[Json] | None) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(part.get("text") or f"[{part['type']}]" for part in content or ())


def export_atif(store: Store, reference: str | None, folder: Path) -> int:
    """One file for each answered trial of one run, or of every model's. Returns how many."""
    snapshot, _ = derived(store)
    runs = [each for each in snapshot.reported_runs if not each.is_baseline]
    written = 0
    for reported in [find_run(snapshot.reported_runs, reference)] if reference else runs:
        for name, trajectory in _trajectories(store, reported):
            try:
                write_file(folder / reported.id / name, json.dumps(trajectory, indent=2) + "\n")
            except OSError as error:
                raise BenchlockError(
                    f"{shown(folder)} cannot be written: {error.strerror}"
                ) from None
            written += 1
    if not written:
        raise BenchlockError(
            f"{store.experiment} has no trace to export: only an agent's answered trials have one"
        )
    return written


def _trajectories(store: Store, reported: ReportedRun) -> Iterator[tuple[str, Json]]:
    if not reported.run:
        return
    solver, model = None, reported.model
    if reported.was_prompted:
        solver = solver_for(reported.plan, reported.model, reported.condition)
        model = solver.model.name
    agent = {"name": "benchlock", "version": version("benchlock"), "model_name": model}
    if solver and (outside := solver.condition.agent):
        agent |= {"name": outside.name, "version": outside.version or "unknown"}
    if reported.purpose is Purpose.IMPORT and "agent" in (notes := reported.run.notes):
        agent |= {"name": notes["agent"], "version": notes["agent_version"]}
    run = {"experiment": store.experiment, "run_id": reported.id, "condition": reported.condition}
    trials = read_trials(store, reported.id, reported.scenarios.position)
    for scenario in reported.scenarios:
        system = solver.system(scenario) if solver else None
        sent = (
            [each for each in solver.opening(scenario) if each.role != "system"] if solver else []
        )
        earlier = sent[:-1] if scenario.prompt else sent
        for trial in trials[scenario.id]:
            if trial.trace:
                keys = {**run, "scenario_id": scenario.id, "repeat": trial.repeat}
                name = f"{quote(scenario.id, safe='')}.{trial.repeat}.json"
                yield name, to_atif(trial, system, scenario.prompt, agent, keys, earlier)
