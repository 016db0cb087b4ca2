"""Shared bills for a housing co-op."""
