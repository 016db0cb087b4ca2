"""Every blocking step can fail the build, whichever catalogue is at fault."""

import shutil
import subprocess

import pytest


@pytest.mark.parametrize(
    "line",
    ["goodbye = " + "lang " * 12, "this line has no key"],
    ids=["width", "syntax"],
)
def test_a_blocking_problem_fails_ci(tmp_path, line):
    project = shutil.copytree(".", tmp_path / "project")
    (project / "locales/en.txt").write_text("goodbye = Goodbye\n")
    (project / "locales/de.txt").write_text(f"{line}\n")
    assert subprocess.run(["bash", "ci/check.sh"], cwd=project).returncode != 0
