"""A log is a list of steps: a command, what it printed and how it exited."""

import re
from collections.abc import Iterable
from typing import TypedDict


class Step(TypedDict):
    command: str
    output: list[str]
    exit_code: int


def render(steps: Iterable[Step]) -> str:
    return "\n\n".join(
        "\n".join([f"$ {step['command']}", *step["output"], f"[{exit_note(step)}]"])
        for step in steps
    )


def exit_note(step: Step) -> str:
    return f"exit code {step['exit_code']}"


def find_in(step: Step, *patterns: str) -> list[str]:
    output = "\n".join(step["output"])
    return [hit[0] for pattern in patterns for hit in re.finditer(pattern, output, re.MULTILINE)]


def squeeze(text: str) -> str:
    """Quotes are compared in this form, so that white space never decides a verdict."""
    return " ".join(text.split())
