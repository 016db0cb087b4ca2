"""Copies each code base, and the files in common/, into the tasks that use them.

Harbor wants a task's folder to be complete, and refuses links that lead out of it.
With --check, nothing is written, and the copies that are out of date are listed.
"""

import io
import sys
import tomllib
import zipfile
from pathlib import Path

SUITE = Path(__file__).parent


def read_tree(folder: Path) -> dict[str, bytes]:
    paths = (path for path in sorted(folder.rglob("*")) if path.is_file())
    named = {path.relative_to(folder).as_posix(): path for path in paths}
    return {name: path.read_bytes() for name, path in named.items() if "__pycache__" not in name}


def released(package: Path) -> bytes:
    """The untouched package under another name, so that a test can store data as it did."""
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zipped:
        for name, content in read_tree(package).items():
            zipped.writestr(zipfile.ZipInfo(f"released/{name}"), content)
    return archive.getvalue()


def copies(task: Path) -> dict[str, bytes]:
    name = tomllib.loads((task / "task.toml").read_text())["metadata"]["codebase"]
    codebase = SUITE / "codebases" / name
    app = read_tree(codebase)
    app["tests/test_reported.py"] = (task / "tests/test_visible.py").read_bytes()
    return {
        **read_tree(SUITE / "common"),
        **{f"environment/app/{path}": content for path, content in app.items()},
        **{f"tests/{path}": content for path, content in read_tree(codebase / "tests").items()},
        "tests/released.zip": released(codebase / name),
    }


def differences(task: Path) -> dict[Path, bytes | None]:
    """What each wrong file should hold. None means that it should not exist."""
    present, wanted = read_tree(task), copies(task)
    names = {*wanted, *(name for name in present if name.startswith("environment/"))}
    return {task / n: wanted.get(n) for n in sorted(names) if present.get(n) != wanted.get(n)}


def main(only_check: bool) -> int:
    tasks = sorted((SUITE / "tasks").iterdir())
    stale = {path: content for task in tasks for path, content in differences(task).items()}
    for path, content in stale.items():
        if only_check:
            print(f"{path.relative_to(SUITE)} is out of date")
        elif content is None:
            path.unlink()
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
    return int(only_check and bool(stale))


if __name__ == "__main__":
    sys.exit(main("--check" in sys.argv))
