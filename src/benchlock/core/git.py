"""What Benchlock asks of git. Outside a repository, or without git, each answer is empty."""

import os
import subprocess
from pathlib import Path

_ADDED = ("log", "-m", "--format=", "--name-only", "--relative", "--no-renames", "--diff-filter=A")


def repository_of(folder: Path) -> Path | None:
    """The top of the repository that holds `folder`. It starts no process."""
    return next((up for up in (folder, *folder.parents) if (up / ".git").exists()), None)


def private_folder(folder: Path) -> tuple[Path, str] | None:
    """The folder that all worktrees share and `git clean` spares, and the way down to `folder`."""
    if not (lines := _git(folder, "rev-parse", "--git-common-dir", "--show-prefix")):
        return None
    return (folder / lines[0]).resolve(), "".join(lines[1:])


def user_name(folder: Path) -> str:
    return "".join(_git(folder, "config", "user.name"))


def committed_elsewhere(folder: Path, path: str) -> set[str]:
    """The files under `path` that only other branches, or later commits, have ever held."""
    others = _git(folder, *_ADDED, "--branches", "--remotes", "--tags", "^HEAD", "--", path)
    own = _git(folder, *_ADDED, "HEAD", "--", path) if others else []
    return {name.removeprefix(f"{path}/") for name in {*others} - {*own} if name}


def files_around(folder: Path) -> tuple[list[Path], list[Path]] | None:
    """The files of the repository that holds `folder`: those tracked, and the rest not ignored."""
    if not (way_up := _git(folder, "rev-parse", "--is-inside-work-tree", "--show-cdup")):
        return None
    top = Path(os.path.normpath(folder / "".join(way_up[1:])))

    def listing(*choice: str) -> list[Path]:
        names = "\n".join(_git(top, "ls-files", "-z", *choice)).split("\0")
        return [top / name for name in names if name]

    return listing("--recurse-submodules"), listing("--others", "--exclude-standard")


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
