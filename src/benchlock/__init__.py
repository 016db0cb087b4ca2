"""Benchlock's public Python API is the names below and `benchlock.checks`. The rest may change."""

from benchlock.authoring import Check, FormatError, Scenario, Verdict

__all__ = ["Check", "FormatError", "Scenario", "Verdict"]
