"""All that a model said and did in a trial, as a judge is shown it. Reasoning is left out."""

import json
from collections.abc import Iterator

from benchlock.core.transcript import Ending, ToolUse, Transcript
from benchlock.sandbox.commands import command_result

Turns = list[tuple[str, str]]
"""Each is a role and a text."""

MAX_BYTES = 300_000
"""About 75,000 tokens, which leaves room in a context of 128,000."""
_TAG_BYTES = 64


def steps_of(transcript: Transcript) -> Turns:
    """Empty if the trial did not finish, or holds nothing of the model's."""
    steps = list(_steps(transcript)) if transcript.ending is Ending.FINISHED else []
    return steps if any(role != "user" for role, _ in steps) else []


def size_of(steps: Turns) -> int:
    return sum(len(text.encode(errors="replace")) + _TAG_BYTES for _, text in steps)


def is_blank(text: str) -> bool:
    return not any(each.isprintable() and not each.isspace() for each in text)


def _steps(transcript: Transcript) -> Iterator[tuple[str, str]]:
    for asked, reply, tools in transcript.turns:
        if asked:
            yield "user", asked.text or ""
        if not is_blank(text := reply.text or ""):
            yield "assistant", text.strip()
        for call in () if tools else reply.tool_calls:
            yield "tool-call", _call(call.name, call.arguments)
        for use in tools:
            yield from _used(use)


def _used(use: ToolUse) -> Iterator[tuple[str, str]]:
    """Without the time that it took, so that equal work is judged once."""
    if use.error is not None:
        yield "tool-call", use.arguments
        yield "result", f"not run: {use.error}"
    elif done := command_result(use):
        ending = "timed out" if done.timed_out else f"exit code {done.exit_code}"
        streams = {"stdout": done.stdout, "stderr": done.stderr}
        lines = [ending + ", output cut short" * done.truncated]
        yield "command", use.arguments
        yield "result", "\n".join(lines + [f"{name}:\n{x}" for name, x in streams.items() if x])
    else:
        yield "tool-call", _call(use.tool, use.arguments)
        if (result := use.result) is not None:
            is_text = isinstance(result, str)
            yield "result", str(result) if is_text else json.dumps(result, ensure_ascii=False)


def _call(name: str | None, arguments: str) -> str:
    return json.dumps({"name": name, "arguments": arguments}, ensure_ascii=False)
