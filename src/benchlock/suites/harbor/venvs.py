"""Virtual environments for bubblewrap: one for each set of packages, built once and kept."""

import shutil
import subprocess
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from filelock import FileLock

from benchlock.core.hashing import digest, short
from benchlock.core.variables import variables
from benchlock.core.wording import excerpt
from benchlock.sandbox import SandboxError, python_tool
from benchlock.sandbox.installs import cache_folder, interpreter
from benchlock.sandbox.process import decode

_READY = "requirements.txt"


def environments_folder() -> Path:
    return cache_folder() / "environments"


@cache
def _installation() -> list[Path]:
    """The interpreter's folder, unless it is part of the system."""
    return list(filter(interpreter().is_relative_to, python_tool(interpreter()).read_only))


def python_folders() -> dict[Path, str]:
    """What a sandbox must see of the host, each with a second place that is the same everywhere."""
    return {
        environments_folder(): "/opt/environments",
        **dict.fromkeys(_installation(), "/opt/python"),
    }


def environment_for(requirements: Sequence[str], timeout_s: float) -> Path:
    wanted = sorted(set(requirements))
    folder = environments_folder() / short(digest([str(interpreter()), sys.version, wanted]))
    if not (folder / _READY).exists():
        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(folder.with_suffix(".lock")):
                if not (folder / _READY).exists():
                    _build(folder, wanted, timeout_s)
        except OSError as error:
            raise SandboxError(
                f"Cannot build an environment in {folder.parent}: {error.strerror}. "
                "Set XDG_CACHE_HOME to a folder that can be written"
            ) from None
    return folder


def _build(folder: Path, requirements: Sequence[str], timeout_s: float) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    steps = [[str(interpreter()), "-I", "-m", "venv", str(folder)]]
    if requirements:
        # Wheels only: building from source would run a stranger's code outside the sandbox.
        pip = [str(folder / "bin/python"), "-I", "-m", "pip", "--disable-pip-version-check"]
        steps.append([*pip, "install", "--only-binary=:all:", "--", *requirements])
    failure = f"Cannot build an environment with {' '.join(requirements) or 'no packages'}"
    for step in steps:
        try:
            # The sandbox may run as `nobody`, who has to read it.
            done = subprocess.run(
                step,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=timeout_s,
                cwd=folder.parent,
                env=variables(),
                umask=0o022,
            )
        except subprocess.TimeoutExpired:
            raise SandboxError(f"{failure}: it took over {timeout_s:g} s") from None
        if done.returncode != 0:
            raise SandboxError(f"{failure}:{excerpt(decode(done.stderr or done.stdout))}")
    (folder / _READY).write_text("".join(f"{each}\n" for each in requirements))
