"""Putting a new project under git. DVC needs that, and `benchlock run` does not."""

import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from benchlock.console import note

_STAND_IN = ("-c", "user.name=benchlock init", "-c", "user.email=init@benchlock.invalid")


def commit_new_project(folder: Path, files: Sequence[Path]) -> None:
    """Commits only these files, and only to a repository that it has made itself."""

    def git(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
        command = ["git", "-C", folder, *arguments]
        return subprocess.run(command, capture_output=True, text=True, errors="replace")

    if shutil.which("git") is None:
        note("git is not installed. `benchlock run` works without it, and DVC does not.")
        return
    # 1 is "not ignored". DVC cannot work in a folder that the repository around it ignores.
    if (folder / ".git").exists() or git("check-ignore", "--quiet", "dvc.yaml").returncode == 1:
        note("The project is inside your git repository. Commit it before `dvc exp run`.")
        return
    git("init", "--quiet")
    has_identity = git("-c", "user.useConfigOnly=true", "var", "GIT_AUTHOR_IDENT").returncode == 0
    git("add", "--", *files)
    made = git(*(() if has_identity else _STAND_IN), "commit", "-m", "Start a Benchlock project")
    if made.returncode:
        cause = (made.stderr or made.stdout).strip().partition("\n")[0]
        note(f"git made no first commit ({cause}). Make one before `dvc exp run`.")
