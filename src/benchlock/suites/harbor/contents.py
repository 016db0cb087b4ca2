"""Which files make up a task, and their digest. Both follow Harbor's rules."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

from pathspec import GitIgnoreSpec, PathSpec

from benchlock.core.documents import read_text
from benchlock.core.errors import BenchlockError
from benchlock.core.files import file_sha256, shown

_FILES = ("task.toml", "instruction.md", "README.md", "trajectory.json")
_FOLDERS = ("environment", "tests", "solution", "steps")
_LITTER = ("__pycache__/", "*.pyc", ".DS_Store", "*.swp", "*.swo", "*~")
_IGNORE_FILE = ".harborignore"

Rules = Sequence[tuple[Path, GitIgnoreSpec]]


def task_files(task: Path) -> list[str]:
    """Relative paths, in the order in which they are hashed."""
    own = task / ".gitignore"
    ignored = PathSpec.from_lines("gitignore", _lines(own) if own.is_file() else _LITTER)
    paths = (path for name in (*_FILES, *_FOLDERS) for path in _walk(task, task / name, ()))
    names = (path.relative_to(task).as_posix() for path in paths)
    return sorted(name for name in names if not ignored.match_file(name))


def suite_files(suite: Path) -> list[str]:
    """The relative paths of all that tasks may be assembled from."""
    paths = (path for entry in suite.glob("[!.]*") for path in _walk(suite, entry, ()))
    names = (path.relative_to(suite).as_posix() for path in paths)
    return sorted(name for name in names if not _litter().match_file(name))


def is_task_file(name: str) -> bool:
    """Whether Harbor would count a file of this path, in a task that ignores none of its own."""
    parts = name.split("/")
    is_plain = {"", ".", "..", _IGNORE_FILE}.isdisjoint(parts) and not _litter().match_file(name)
    return is_plain and (name in _FILES or (parts[0] in _FOLDERS and len(parts) > 1))


@cache
def _litter() -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(_LITTER)


def task_digest(task: Path, files: Iterable[str]) -> str:
    return files_digest((name, file_sha256(task / name)) for name in files)


def files_digest(hashes: Iterable[tuple[str, str]]) -> str:
    lines = "".join(f"{name}\0{sha256}\n" for name, sha256 in hashes)
    return f"sha256:{hashlib.sha256(lines.encode()).hexdigest()}"


def _walk(task: Path, path: Path, rules: Rules) -> Iterator[Path]:
    if path.name == _IGNORE_FILE or _is_excluded(path, rules):
        return
    if path.is_symlink() and not _is_safe_link(task, path):
        raise BenchlockError(
            f"{shown(path)} is a link out of its task or into a loop: replace it with a copy"
        )
    if path.is_file():
        yield path
    elif path.is_dir():
        if (path / _IGNORE_FILE).is_file() and _may_ignore(path.relative_to(task).parts):
            rules = [*rules, (path, GitIgnoreSpec.from_lines(_lines(path / _IGNORE_FILE)))]
        for entry in path.iterdir():
            yield from _walk(task, entry, rules)


def _is_safe_link(task: Path, link: Path) -> bool:
    if not link.exists():
        return True  # it leads nowhere, so nothing is read through it
    target = link.resolve()
    return target.is_relative_to(task.resolve()) and all(
        parent.resolve() != target for parent in link.parents
    )


def _may_ignore(parts: Sequence[str]) -> bool:
    tree = parts[2:3] if parts[0] == "steps" else parts[:1]
    return bool({"tests", "solution"} & set(tree))


def _is_excluded(path: Path, rules: Rules) -> bool:
    """The nearest file that has an opinion decides."""
    for folder, spec in reversed(rules):
        name = path.relative_to(folder).as_posix() + "/" * path.is_dir()
        if (excluded := spec.check_file(name).include) is not None:
            return excluded
    return False


def _lines(path: Path) -> list[str]:
    return read_text(path).splitlines()
