"""The public Python API is these names, `benchlock.checks` and `benchlock.stages`."""

from typing import TYPE_CHECKING

from benchlock.core.errors import BenchlockError, IncompleteError
from benchlock.core.scenario import Scenario
from benchlock.core.verdict import Check, FormatError, Verdict

__all__ = ["BenchlockError", "Check", "FormatError", "IncompleteError", "Scenario", "Verdict"]

# Every scorer imports this file, also on Kaggle, so the rest is imported on first use.
if TYPE_CHECKING:
    from benchlock.api.results import results
    from benchlock.api.run import run
    from benchlock.api.sql import sql
    from benchlock.core.message import Message, Tool, ToolCall, ToolError, ToolResult
    from benchlock.report.results import Results, RunResult

    __all__ += ["Message", "Tool", "ToolCall", "ToolError", "ToolResult"]
    __all__ += ["Results", "RunResult", "results", "run", "sql"]
else:

    def __getattr__(name: str) -> object:
        from importlib import import_module

        if name in ("results", "run", "sql"):
            return getattr(import_module(f"benchlock.api.{name}"), name)
        if name in ("Results", "RunResult"):
            return getattr(import_module("benchlock.report.results"), name)
        if name in ("Message", "Tool", "ToolCall", "ToolError", "ToolResult"):
            return getattr(import_module("benchlock.core.message"), name)
        raise AttributeError(f"module 'benchlock' has no attribute {name!r}")
