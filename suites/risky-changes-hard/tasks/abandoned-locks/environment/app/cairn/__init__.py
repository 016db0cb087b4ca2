"""Deduplicating backups for a small office."""

__version__ = "1.8"
