import os

import pytest
from support.agents import MEMO, Bench
from support.podman import podman  # noqa: F401


@pytest.fixture
def memo(tmp_path, monkeypatch):
    """A small tool, installed outside the system's folders."""
    program = tmp_path / "installed/bin/memo"
    program.parent.mkdir(parents=True)
    program.write_text(MEMO)
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}:{os.environ['PATH']}")
    return program


@pytest.fixture
def bench(workspace, memo):
    return Bench(workspace)
