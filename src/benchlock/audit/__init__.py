"""Bundles, and verifying what was published."""
