import os
import re
import sys
from pathlib import Path

import pytest
from support.endpoint import prompt_of
from support.workspace import REPOSITORY

CAPITALS = {"France": "Paris", "Peru": "Lima", "Japan": "Tokyo", "Australia": "Canberra"}


@pytest.mark.slow
def test_the_manuals_first_page_works_as_pasted(workspace, endpoint, tmp_path):
    endpoint.script = lambda request: CAPITALS[prompt_of(request).split()[-1].rstrip("?")]
    page = (REPOSITORY / "docs/start.md").read_text()
    script = "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL))
    script = script.replace("http://127.0.0.1:8080/v1", endpoint.url)
    workspace.root = tmp_path / "desk"
    workspace.root.mkdir()

    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    printed = workspace.shell("bash", "-ec", script, env={"PATH": path}).out

    workspace.root /= "quiz"
    assert endpoint.calls == 4
    assert "quiz: verified" in printed
    assert workspace.standing("llamacpp", experiment="quiz")["score"] == 1
    assert len(list(workspace.root.glob("bundles/*.zip"))) == 1
    assert workspace.shell("git", "status", "--porcelain").out == ""
