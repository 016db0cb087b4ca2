"""The type `python`: an expression, a function's body, or a function in a file."""

import ast
import inspect
import json
import math
import posixpath
import textwrap
from collections.abc import Callable, Mapping
from copy import deepcopy
from functools import lru_cache
from typing import Any

from benchlock.core.scenario import ASSERT, Scenario
from benchlock.core.versions import Versions
from benchlock.scorers.assertions.assertion import FILE, Assertion, Found
from benchlock.scorers.usercode.modules import SuiteCode, describe

_RETURNS = "return True or False, a number, or {pass, score, reason}"


def function_in(value: str) -> tuple[str, str]:
    """The path and the function that a `file://` value names."""
    path, _, name = value.removeprefix(FILE).partition(":")
    return posixpath.normpath(path), name or "get_assert"


def module_of(code: str) -> str:
    """The source of a module that runs inline code. ValueError if that could never pass."""
    body = code if "\n" in code else f"return {code}"
    source = f"def main(output, context):\n{textwrap.indent(body, '    ')}\nimport json, math\n"
    try:
        tree = ast.parse(source)
    except SyntaxError as error:
        raise ValueError(f"not valid Python: {error.msg}") from None
    if not any(isinstance(node, ast.Return) for node in ast.walk(tree)):
        raise ValueError("code with a line break is a function's body, and needs `return`")
    return source


class PythonAssertions:
    """Runs them from the source that a plan froze, which is by path from suite.yaml."""

    def __init__(self, source: Mapping[str, str], checks: Versions) -> None:
        self._source, self._checks = source, checks
        self._function = lru_cache(maxsize=1024)(self._load)

    def _load(self, value: str) -> Callable[..., Any]:
        if not value.startswith(FILE):
            inline = SuiteCode({"assertion.py": module_of(value)}, self._checks)
            return inline.function("assertion.py:main")
        path, name = function_in(value)
        folder, file = posixpath.split(path)
        beside = {
            posixpath.basename(each): text
            for each, text in self._source.items()
            if posixpath.dirname(each) == folder
        }
        return SuiteCode(beside, self._checks).function(f"{file}:{name}")

    def run(
        self, assertion: Assertion, reply: Any, scenario: Scenario, metadata: Mapping[str, Any]
    ) -> Found:
        code = str(assertion.value)
        function, expected = self._function(code), " ".join(code.removeprefix(FILE).split())
        try:
            result = function(reply, _context(assertion, reply, scenario, metadata))
            if inspect.iscoroutine(result):
                import asyncio

                result = asyncio.run(result)
            return _found(result, assertion.threshold, expected)
        except Exception as error:
            return Found(None, expected, f"it raised {describe(error)}")


def _context(
    assertion: Assertion, reply: Any, scenario: Scenario, metadata: Mapping[str, Any]
) -> dict[str, Any]:
    columns = {name: value for name, value in scenario.inputs.items() if name != ASSERT}
    context = {
        "prompt": scenario.prompt,
        "vars": columns,
        "test": {**scenario.inputs, "vars": columns},
        "config": assertion.config,
        "metadata": metadata,
        "providerResponse": {"output": reply, "metadata": metadata},
    }
    # What one assertion does to it must not reach the next.
    return deepcopy(context)


def _found(result: Any, threshold: float | None, expected: str) -> Found:
    if isinstance(result, str) and (result.lower() in ("true", "false") or result[:1] == "{"):
        result = json.loads(result if result[0] == "{" else result.lower())
    if isinstance(result, bool):
        return Found(result, expected, f"it returned {result}")
    if isinstance(result, dict):
        passed = result.get("pass", result.get("pass_"))
        score, reason = result.get("score"), result.get("reason")
        if not (isinstance(passed, bool) and type(score) in (int, float) and type(reason) is str):
            raise TypeError(f"{_RETURNS}, with all three")
    elif isinstance(result, int | float | str):
        score, reason = float(result), f"it returned {result}"
        passed = threshold is not None or score > 0
    else:
        raise TypeError(f"{_RETURNS}, not {result!r:.60}")
    if score is None or not math.isfinite(score):
        raise ValueError("a score must be a finite number")
    if threshold is not None and score < threshold:
        passed, reason = False, f"{reason} ({score:g} is below the threshold {threshold:g})"
    return Found(passed, expected, str(reason), score)
