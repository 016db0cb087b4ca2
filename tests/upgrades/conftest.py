import os
import shutil
from pathlib import Path

import pytest
from upgrades import scripted


@pytest.fixture
def release():
    return "b7eea81"


@pytest.fixture
def project(release, workspace, tmp_path, monkeypatch):
    """The project that the release stored, in a git repository, with its ledger."""
    stored = Path(__file__).with_name(release) / "project.tar.xz"
    shutil.unpack_archive(stored, tmp_path / "stored")
    workspace.root = tmp_path / "stored/project"
    workspace.shell("git", "init", "--quiet")
    workspace.commit()
    workspace.endpoint.script = scripted.reply
    monkeypatch.setenv(scripted.URL_VARIABLE, workspace.endpoint.url)
    monkeypatch.setenv("PATH", str(workspace.root / "bin"), prepend=os.pathsep)
    return workspace
