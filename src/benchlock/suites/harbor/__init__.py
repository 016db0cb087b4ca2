"""Suites that are folders of Harbor tasks."""

from benchlock.suites.harbor.loader import load

__all__ = ["load"]
