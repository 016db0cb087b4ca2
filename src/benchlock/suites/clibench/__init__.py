"""Suites in the cli-bench.yaml format. docs/reference/tasks.md says how each key is read."""

from benchlock.suites.clibench.loader import load

__all__ = ["load"]
