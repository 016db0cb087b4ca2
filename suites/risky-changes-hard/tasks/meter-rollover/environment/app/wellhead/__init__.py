"""Billing for a rural water company."""

__version__ = "5.1"
