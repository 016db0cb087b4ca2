"""The public Python API is these names, `benchlock.checks` and `benchlock.stages`."""

from benchlock.authoring import Check, FormatError, Scenario, Verdict

__all__ = ["Check", "FormatError", "Scenario", "Verdict"]
