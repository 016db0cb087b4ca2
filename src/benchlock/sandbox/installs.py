"""Outside programs in this machine's cache, and what a sandbox must see to run an agent."""

import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from benchlock.core.agents import Agent
from benchlock.core.errors import BenchlockError
from benchlock.core.hashing import digest, short
from benchlock.core.variables import variables
from benchlock.sandbox.process import decode
from benchlock.sandbox.tools import locate_tool, python_tool

INSIDE = "/opt/agent"
"""Where every sandbox shows the installation, so that no prompt names a folder of the host."""

_READY = ".installed"
_SHOWN_LINES = 12


class Installation(NamedTuple):
    mounts: Sequence[str]
    """As `sandbox.mounts` spells them."""
    path: Sequence[str]


def cache_folder() -> Path:
    caches = Path(variables().get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return caches.resolve() / "benchlock"


def folder_of(agent: Agent) -> Path | None:
    if not (agent.npm or agent.pip):
        return None
    source = [agent.npm] if agent.npm else [agent.pip, str(interpreter()), sys.version]
    return cache_folder() / "agents" / f"{agent.version}-{short(digest(source))}"


def install(agent: Agent) -> bool:
    """False if there was nothing to do."""
    if (folder := folder_of(agent)) is None:
        return False

    def fill() -> None:
        for step in _steps(agent, folder):
            take(step, agent.label, folder.parent)

    return install_once(folder, agent.label, fill)


def is_ready(folder: Path) -> bool:
    return (folder / _READY).exists()


def install_once(folder: Path, label: str, fill: Callable[[], None]) -> bool:
    """A folder counts only once `fill` has finished, so one that was interrupted is made anew."""
    if is_ready(folder):
        return False
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            if not is_ready(folder):
                shutil.rmtree(folder, ignore_errors=True)
                fill()
                (folder / _READY).write_text(f"{label}\n")
    except OSError as error:
        raise BenchlockError(
            f"{label} cannot be installed in {folder.parent}: {error.strerror}. "
            "Set XDG_CACHE_HOME to a folder that can be written"
        ) from None
    return True


def installation(agent: Agent) -> Installation:
    folder = folder_of(agent)
    if folder and not is_ready(folder):
        raise BenchlockError(
            f"{agent.label} is not installed on this machine: type `benchlock install {agent.name}`"
        )
    return _installation(folder, bool(agent.pip), tuple(agent.programs))


@cache
def _installation(folder: Path | None, is_python: bool, programs: Sequence[str]) -> Installation:
    tools = [locate_tool(program) for program in programs]
    shown = [path for tool in tools for path in tool.read_only]
    if folder and is_python:
        # A virtual environment's scripts name it, and its interpreter, by their paths on the host.
        shown += python_tool(folder / "bin/python").read_only
    mounts = [*map(str, shown), *([f"{folder}:{INSIDE}"] if folder else [])]
    return Installation(mounts, [entry for tool in tools for entry in tool.path])


def interpreter() -> Path:
    """Benchlock's own Python, outside any virtual environment."""
    return Path(sys.executable).resolve()


def pip_steps(folder: Path, *arguments: str) -> list[list[str]]:
    pip = [str(folder / "bin/python"), "-I", "-m", "pip", "--disable-pip-version-check"]
    return [[str(interpreter()), "-I", "-m", "venv", str(folder)], [*pip, "install", *arguments]]


def _steps(agent: Agent, folder: Path) -> list[list[str]]:
    """No install script is run and nothing is built, as that would be outside any sandbox."""
    if agent.pip:
        return pip_steps(folder, "--only-binary=:all:", f"{agent.pip}=={agent.version}")
    if (npm := shutil.which("npm")) is None:
        raise BenchlockError(f"{agent.label} comes from npm, which is not on PATH: install Node.js")
    quiet = ["--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier"]
    return [[npm, "install", *quiet, "--prefix", str(folder), f"{agent.npm}@{agent.version}"]]


def take(step: list[str], label: str, parent: Path) -> None:
    # The sandbox may run as `nobody`, who has to read it.
    done = subprocess.run(
        step,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        cwd=parent,
        env=variables(),
        umask=0o022,
    )
    if done.returncode != 0:
        said = decode(done.stderr or done.stdout).strip().splitlines()[-_SHOWN_LINES:]
        raise BenchlockError("\n".join([f"{label} cannot be installed:", *said]))
