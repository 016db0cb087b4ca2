"""Podman as the tests use it. Import the `podman` fixture; its value is the base image's name."""

import shutil
import subprocess

import pytest
from support.needs import missing

BASE_IMAGE = "localhost/benchlock-base"
STAND_IN = "localhost/python:3.11-slim"

# Podman's default runtime and ulimits need more than some virtual machines allow.
CONTAINERS_CONF = """
[containers]
default_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]

[engine]
runtime = "runc"
"""
# No test may go to a registry. `python:3.11-slim` is a second tag of the base image.
REGISTRIES_CONF = """
unqualified-search-registries = []

[[registry]]
prefix = "*.io"
blocked = true
"""


def podman_environment(folder):
    """Write the configuration into a folder, and return the variables that select it."""
    files = {"CONTAINERS_CONF": CONTAINERS_CONF, "CONTAINERS_REGISTRIES_CONF": REGISTRIES_CONF}
    for name, text in files.items():
        (folder / name).write_text(text)
    return {name: str(folder / name) for name in files}


@pytest.fixture
def podman(tmp_path_factory, monkeypatch):
    if shutil.which("podman") is None:
        missing("podman is not installed")
    for name, value in podman_environment(tmp_path_factory.mktemp("podman")).items():
        monkeypatch.setenv(name, value)
    if subprocess.run(["podman", "image", "exists", STAND_IN]).returncode != 0:
        missing(f"the image {BASE_IMAGE} is absent: run .ci/base-image")
    return BASE_IMAGE
