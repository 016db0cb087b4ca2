"""What Benchlock asks of git. Outside a repository, or without git, each answer is empty."""

import subprocess
from pathlib import Path

_ADDED = ("log", "-m", "--format=", "--name-only", "--relative", "--no-renames", "--diff-filter=A")


def private_folder(folder: Path) -> tuple[Path, str] | None:
    """The folder that all worktrees share and `git clean` spares, and the way down to `folder`."""
    if not (lines := _git(folder, "rev-parse", "--git-common-dir", "--show-prefix")):
        return None
    return (folder / lines[0]).resolve(), "".join(lines[1:])


def committed_elsewhere(folder: Path, path: str) -> set[str]:
    """The files under `path` that only other branches, or later commits, have ever held."""
    others = _git(folder, *_ADDED, "--branches", "--remotes", "--tags", "^HEAD", "--", path)
    own = _git(folder, *_ADDED, "HEAD", "--", path) if others else []
    return {name.removeprefix(f"{path}/") for name in {*others} - {*own} if name}


def _git(folder: Path, *arguments: str) -> list[str]:
    try:
        done = subprocess.run(
            ["git", "-C", folder, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=True,
        )
    except (OSError, subprocess.CalledProcessError):
        return []
    return done.stdout.splitlines()
