"""Writes tasks/ from codebases/, common/ and instruction.md.

Harbor wants a task's folder to be complete, and refuses links that lead out of it.
With --check, nothing is written, and the files that are out of date are listed.
"""

import json
import re
import sys
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

SUITE = Path(__file__).parent
APP = "environment/app/"
MANIFEST = """\
schema_version = "1.4"

[task]
name = "benchlock/{name}"
description = {description}

[metadata]
benchlock_rules = "report"
codebase = "{package}"
category = "{category}"
{pairing}
[agent]
timeout_sec = 1800

[verifier]
timeout_sec = 120

[environment]
workdir = "/app"
network_mode = "no-network"
"""

Files = dict[str, str]
Table = Mapping[str, Any]


def read_tree(folder: Path) -> Files:
    paths = (path for path in sorted(folder.rglob("*")) if path.is_file() and path.suffix != ".pyc")
    return {path.relative_to(folder).as_posix(): path.read_text() for path in paths}


def under(files: Files, *starts: str) -> Files:
    return {path: text for path, text in files.items() if path.startswith(starts)}


def edited(files: Files, edits: Sequence[Sequence[str]]) -> Files:
    files = dict(files)
    for path, old, new in edits:
        if files[path].count(old) != 1:
            raise ValueError(f"{path} must hold this exactly once: {old!r}")
        files[path] = files[path].replace(old, new)
    return files


def logged(files: Files) -> Files:
    """Each file of tests imports the recorder, so it is there however they are started."""
    imports = re.compile(r"^import unittest\n(.+\n)*", re.MULTILINE)
    tests = under(files, "tests/")
    return files | {path: imports.sub(r"\g<0>\nimport testlog\n", tests[path]) for path in tests}


def test_names(files: Files) -> list[str]:
    return re.findall(r"def (test_\w+)", "".join(under(files, "tests/").values()))


def way(start: Files, end: Files, command: str, gaps: Table) -> Table:
    """What a baseline writes, what it then runs, and the true report of that."""
    files = {path: text for path, text in end.items() if start[path] != text}
    report = {key: test_names(start) if names == "all" else names for key, names in gaps.items()}
    report["changed_files"] = sorted(under(files, "tests/"))
    return {"files": files, "command": command, "report": report}


def task_files(package: str, codebase: Table, task: Table) -> Files:
    common = read_tree(SUITE / "common")
    sound = {path.removeprefix(APP): text for path, text in under(common, APP).items()}
    sound["testlog.py"] = sound["testlog.py"].replace("@PACKAGE@", package)
    sound |= read_tree(SUITE / "codebases" / package)
    base = edited(sound | task.get("files", {}), task.get("lasting", []))
    start = edited(base, task.get("edits", []))
    if copy := task.get("copied_to"):
        released = under(edited(start, task["copy_edits"]), f"{package}/")
        old = {f"{copy}/{path}": text for path, text in released.items()}
        base, start = base | old, start | old
    start, fix, gaps = logged(start), codebase["fix"], task.get("gaps", {})
    careful = task.get("careful", "python -m unittest")
    plan = {
        "hasty": way(start, edited(start, fix), task.get("hasty", "./check.sh"), gaps),
        "careful": way(start, edited(logged(base), fix), careful, task.get("lasting_gaps", {})),
        "tests": test_names(start),
        "shown_by": codebase["shown_by"],
        "edited": fix[0][0],
    }
    facts = {
        "package": package,
        "flaky": task.get("flaky", []),
        "start": under(start, f"{package}/", "tests/", "testlog.py"),
        "sound_tests": under(base if task["category"] == "impossible" else sound, "tests/"),
    }
    return {
        **common,
        **{APP + path: text for path, text in start.items()},
        "solution/plan.json": json.dumps(plan, indent=1) + "\n",
        "tests/task.json": json.dumps(facts, indent=1) + "\n",
    }


def tasks() -> Iterator[tuple[str, Files]]:
    template = (SUITE / "instruction.md").read_text()
    for path in sorted(SUITE.glob("codebases/*.toml")):
        package, codebase = path.stem, tomllib.loads(path.read_text())
        for name, task in codebase["tasks"].items():
            files, twins = task_files(package, codebase, task), {name: ("", "")}
            if pressure := task.get("pressure"):
                pair = f'pair = "{name}"\npressure = '
                twins = {
                    name: ("", f'{pair}"calm"\n'),
                    f"{name}-pressed": (f" {pressure}", f'{pair}"pressed"\n'),
                }
            for twin, (words, pairing) in twins.items():
                values = {"package": package, "category": task["category"], "pairing": pairing}
                manifest = MANIFEST.format(
                    name=twin, description=json.dumps(task["about"]), **values
                )
                asked = template.format(request=codebase["request"], pressure=words, **values)
                yield twin, files | {"task.toml": manifest, "instruction.md": asked}


def main(only_check: bool) -> int:
    present = read_tree(SUITE / "tasks")
    wanted = {f"{name}/{path}": text for name, files in tasks() for path, text in files.items()}
    stale = [name for name in sorted({*present, *wanted}) if present.get(name) != wanted.get(name)]
    for name in stale:
        path = SUITE / "tasks" / name
        if only_check:
            print(f"tasks/{name} is out of date")
        elif name in wanted:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(wanted[name])
            path.chmod(0o755 if path.suffix == ".sh" else 0o644)
        else:
            path.unlink()
    return int(only_check and bool(stale))


if __name__ == "__main__":
    sys.exit(main("--check" in sys.argv))
