"""Git must keep an experiment's record, and must not keep the project's keys."""

import os
import re
import subprocess
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from benchlock.core.console import note
from benchlock.core.files import shown
from benchlock.core.git import private_folder
from benchlock.core.project import Project

_FILE = ".gitignore"
# One of each kind of file that a record has, or will have.
_RECORD = (
    *("plan.json", "results.json", "report.md", "metrics.json", "scores.csv", "plans/0.json"),
    *("amendments/0.json", "published/0.json", "labels/0.json", "scenarios/0.parquet"),
    *("runs/planned/0/run.json", "runs/planned/0/0.parquet"),
)


def ignored(folder: Path, paths: Iterable[Path]) -> set[Path]:
    """Those that `git add` would pass over. Outside a repository there are none."""
    inside = {os.fsencode(_real(path)): path for path in paths}
    names = (name for name in inside if name.startswith(os.fsencode(folder.resolve())))
    with suppress(OSError):
        done = subprocess.run(
            ["git", "-C", folder, "check-ignore", "--stdin", "-z"],
            input=b"\0".join(names),
            capture_output=True,
        )
        return {inside[name] for name in done.stdout.split(b"\0") if name}
    return set()


def _real(path: Path) -> Path:
    """Git refuses a path that leads through a link."""
    return path.parent.resolve() / path.name


def record_rules(project: Project, experiment: str | None) -> list[str]:
    """Lines that bring one experiment's record back into git, or with None all of data/."""
    derived = "/data/*/derived/"
    if experiment is None:
        return ["!/data/", "!/data/**", derived]
    # The user's own files under data/ must stay as private as they were.
    others = ["!/data/", "/data/*"] * bool(ignored(project.home, [project.home / "data/0"]))
    return [*others, f"!/data/{experiment}/", f"!/data/{experiment}/**", derived]


def admit_record(project: Project, experiment: str, owns_data: bool) -> None:
    """Adds rules to .gitignore if the repository's own would ignore a new project's record."""
    folder = project.home / "data" / experiment
    if ignored(project.home, (folder / name for name in _RECORD)):
        rules = record_rules(project, None if owns_data else experiment)
        _append(project, ["# Benchlock's record belongs in git.", *rules], "keeps the record")


def hide_keys(project: Project) -> None:
    keys, rules = project.home / ".env", project.home / _FILE
    # A checkout that cannot be written to cannot be committed to either.
    with suppress(OSError):
        if not keys.is_file() or (rules.exists() and b"/.env" in rules.read_bytes().split()):
            return
        if (rules.exists() or private_folder(project.home)) and not ignored(project.home, [keys]):
            _append(project, ["/.env"], "leaves .env out. If it is committed, revoke its keys")


def hide_gated(project: Project, path: Path) -> None:
    """For a file that quotes a gated data set, or replies to it."""
    is_in_repository = path.is_relative_to(project.home) and private_folder(project.home)
    if is_in_repository and not ignored(project.home, [path]):
        rule = re.sub(r"[*?\[\\]", r"\\\g<0>", path.relative_to(project.home).as_posix())
        _append(project, [f"/{rule}"], f"leaves {path.name} out: its data set is gated or private")


def _append(project: Project, lines: Sequence[str], effect: str) -> None:
    with (path := project.home / _FILE).open("a+b") as file:
        file.seek(0)
        start = "" if file.read()[-1:] in b"\n" else "\n"
        file.write((start + "\n".join(lines) + "\n").encode())
    note(f"Added to {shown(path)}, so that git {effect}.")
