"""What a test does when something that it needs is not installed."""

import os

import pytest


def missing(reason):
    """Skips the test. CI installs everything, so there it fails instead."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
