"""Collects tide gauge readings and warns of flooding."""
