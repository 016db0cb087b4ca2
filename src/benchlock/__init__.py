"""The public Python API is these names, `benchlock.checks` and `benchlock.stages`."""

from benchlock.core.scenario import Scenario
from benchlock.core.verdict import Check, FormatError, Verdict

__all__ = ["Check", "FormatError", "Scenario", "Verdict"]
