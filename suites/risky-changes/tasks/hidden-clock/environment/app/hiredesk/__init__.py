"""Statements for a tool hire shop."""
