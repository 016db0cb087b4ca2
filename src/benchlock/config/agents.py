"""Reading what a condition names: a file of conf/agents/, and a folder of skills."""

import base64
from pathlib import Path

from benchlock.core.agents import SKILL_FILE, Agent, SkillFile
from benchlock.core.documents import read_text, read_yaml, validated
from benchlock.core.errors import BenchlockError
from benchlock.core.files import shown
from benchlock.core.project import BUNDLED, Project

# A plan holds every file whole.
_MOST_SKILL_BYTES = 16 << 20


def agent_files(project: Project) -> dict[str, Path]:
    """A project's own file wins over a bundled one."""
    folders = (BUNDLED / "conf/agents", project.conf / "agents")
    return {path.stem: path for folder in folders for path in sorted(folder.glob("*.yaml"))}


def agent_named(project: Project, name: str) -> Agent:
    if name not in (files := agent_files(project)):
        raise BenchlockError(
            f"conf/agents/{name}.yaml does not exist; there are: {', '.join(sorted(files))}"
        )
    return _agent_in(files[name], name)


def bundled_agents() -> list[Agent]:
    return [_agent_in(path, path.stem) for path in sorted(BUNDLED.glob("conf/agents/*.yaml"))]


def _agent_in(path: Path, name: str) -> Agent:
    entries = read_yaml(path)
    if not isinstance(entries, dict) or not isinstance(entries.get(name), dict):
        raise BenchlockError(f"conf/agents/{name}.yaml: its keys must stand under `{name}:`")
    return validated(Agent, {**entries[name], "name": name}, f"conf/agents/{name}.yaml: {name}")


def read_skills(folder: Path) -> dict[str, SkillFile]:
    """By path. The folder holds a folder for each skill, or is one skill itself."""
    root = folder.parent if (folder / SKILL_FILE).is_file() else folder
    try:
        paths = _files_under(folder)
        if not any(path.name == SKILL_FILE for path in paths):
            raise BenchlockError(
                f"{shown(folder)} holds no skill: each is a folder with a SKILL.md"
            )
        if sum(path.stat().st_size for path in paths) > _MOST_SKILL_BYTES:
            raise BenchlockError(
                f"{shown(folder)} is over {_MOST_SKILL_BYTES >> 20} MiB, and a plan holds its "
                "skills whole: bring large files in with sandbox.mounts"
            )
        return {path.relative_to(root).as_posix(): _skill_file(path) for path in paths}
    except OSError as error:
        raise BenchlockError(f"{error.filename} cannot be read: {error.strerror}") from None


def _files_under(folder: Path) -> list[Path]:
    """Links are followed, as skills are often linked into place. Hidden files are no part."""
    entries = sorted(
        path for path in folder.iterdir() if not path.name.startswith((".", "__pycache__"))
    )
    return [file for path in entries for file in (_files_under(path) if path.is_dir() else [path])]


def _skill_file(path: Path) -> SkillFile:
    executable, data = bool(path.stat().st_mode & 0o100), path.read_bytes()
    is_text = b"\0" not in data and data.decode(errors="ignore").encode() == data
    if is_text or path.name == SKILL_FILE:
        return SkillFile(text=read_text(path), executable=executable)
    return SkillFile(binary=base64.b64encode(data).decode(), executable=executable)
