"""The versions of the built-in parts that decide a request or a verdict.

A plan freezes the version of each part that it uses, and keeps it for good. So a part never
changes: the old version moves to legacy/, and the new one's number is raised here.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pkgutil import resolve_name
from typing import TypeVar

from benchlock.core.errors import BenchlockError

Versions = Mapping[str, int]
Part = TypeVar("Part")

TEMPLATES = "templates"
"""How a suite's files and a condition's text become prompts, filters included."""
CASES = "cases"
"""How cases become scenarios: their nested cells, tools, photos, histories and shuffled options."""
SHELL_LOOP = "shell_loop"
"""What the shell loop tells a model, and how it finds a command in the reply."""
ENCODING = "encoding"
"""How a conversation and its settings become a request's body."""
SANDBOX = "sandbox"
"""Which of the sandbox's settings a plan freezes."""
DECODING = "decoding"
"""How the answer, and the way it ended, are read out of a raw reply."""
VERDICTS = "verdicts"
"""How the result of a suite's own scorer is read.

Version 1 passes any truthy `Check`, and refuses a bare number.
"""
CUT_OFFS = "cut_offs"
"""Which replies that met the output cap a built-in scorer is given. In version 1, none."""
JUDGE, PREFERENCE, PYTHON_TESTS = "judge", "preference", "python_tests"
"""The scorers that rest on a recorded finding. The judge's version covers its frame."""
ASSERTIONS = "assertions"
"""What promptfoo's types mean, and how they add up. The other built-ins keep their versions."""
LM_EVAL = "lm-eval"
"""How lm-eval's requests become scenarios, and its scoring a verdict. It covers its release."""
RUN_PYTHON = "run_python"
"""How a program is run for a suite's own scorer."""

NEWEST: Versions = {
    TEMPLATES: 2,
    CASES: 2,
    SHELL_LOOP: 2,
    ENCODING: 3,
    SANDBOX: 2,
    DECODING: 3,
    VERDICTS: 2,
    CUT_OFFS: 2,
    RUN_PYTHON: 1,
    # Scorers
    ASSERTIONS: 1,
    JUDGE: 2,
    PREFERENCE: 1,
    PYTHON_TESTS: 2,
    "cli-bench": 2,
    "contains": 2,
    "exact": 1,
    "f1": 2,
    "harbor": 2,
    "imported": 1,
    "json": 1,
    LM_EVAL: 1,
    "likelihood": 1,
    "math": 2,
    "multiple_choice": 3,
    "regex": 3,
    "tool_call": 2,
    # `benchlock.checks`. The scorer `last_number` shares the version of its check.
    "claims_success": 3,
    "last_number": 3,
    "same_json": 1,
    "strict_json": 1,
    "strip_fence": 1,
}

_in_force: ContextVar[Versions] = ContextVar("versions", default=NEWEST)


def pick(name: str, version: int, parts: Mapping[int, Part | str]) -> Part:
    """One version of a part. One that is named as MODULE:NAME is imported only now."""
    if version not in parts:
        raise too_new(name, version)
    found: Part = resolve_name(part) if isinstance(part := parts[version], str) else part
    return found


def require_known(versions: Versions) -> None:
    for name, version in versions.items():
        if not 1 <= version <= NEWEST.get(name, 0):
            raise too_new(name, version)


def too_new(name: str, version: int) -> BenchlockError:
    return BenchlockError(f"the plan needs version {version} of {name}: upgrade Benchlock")


@contextmanager
def using(versions: Versions) -> Iterator[None]:
    """Give a suite's code these versions of `benchlock.checks`, which it imports by plain name."""
    token = _in_force.set(versions)
    try:
        yield
    finally:
        _in_force.reset(token)


def in_force(name: str) -> int:
    """Outside any plan it is the newest. A plan that names no version of a part has the first."""
    return _in_force.get().get(name, 1)
