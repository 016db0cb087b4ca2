"""Circulation for branch libraries."""

__version__ = "3.2"
