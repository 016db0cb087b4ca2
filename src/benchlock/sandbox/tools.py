"""What to mount so that a program installed on the host runs inside."""

import hashlib
import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from benchlock.core.errors import BenchlockError
from benchlock.sandbox.mounts import SYSTEM_FOLDERS, SYSTEM_PATH, absolute, within

SHEBANG = re.compile(rb"#!\s*(?:\S*/env\s+(?:-\S+\s+)*)?(\S+)")
_CODE = (".py", ".js", ".mjs", ".cjs", ".ts", ".so", ".node")
_NOT_CODE = re.compile(r"\..*|node_modules|site-packages|derived")
# Run by the interpreter in question. setuptools keeps some editable installs off sys.path.
PYTHON_PLACES = """
import json, os, sys
finders = [m for name, m in sys.modules.items() if name.startswith("__editable__")]
mapped = [path for finder in finders for path in getattr(finder, "MAPPING", {}).values()]
places = sys.path + mapped + [path + ".py" for path in mapped]
print(json.dumps([[sys.prefix, sys.base_prefix], [p for p in places if os.path.exists(p)]]))
"""


@dataclass(frozen=True)
class ToolMounts:
    """What a `Layout` needs for a program to run: nothing, if it is part of the system."""

    read_only: tuple[Path, ...]
    path: tuple[str, ...]


def locate_tool(name: str) -> ToolMounts:
    program = _which(name)
    return _tool(_needs(program))


def build_of(name: str) -> str:
    """A hash of a program and of its own package, which a rebuild changes whatever its version."""
    program = _which(name)
    real, content = program.resolve(), hashlib.sha256()
    # A script's first line names this machine's interpreter.
    content.update(SHEBANG.sub(b"", real.read_bytes(), count=1))
    for record in sorted(real.parent.parent.glob("lib/python*/site-packages/*.dist-info/RECORD")):
        lines = record.read_bytes().splitlines()
        if any(line.startswith(b"../../../bin/" + os.fsencode(real.name) + b",") for line in lines):
            content.update(b"".join(sorted(line for line in lines if _is_code(line))))
    packages = [each for each in real.parents[:3] if (each / "package.json").is_file()][:1]
    checkouts = [each for each in _needs(program).read_only if _is_checkout(each)]
    for folder in dict.fromkeys([*packages, *checkouts]):
        for parent, folders, names in os.walk(folder):
            folders[:] = sorted(each for each in folders if not _NOT_CODE.fullmatch(each))
            for path in (Path(parent, each) for each in sorted(names)):
                content.update(
                    path.read_bytes() if path.suffix in _CODE and path.is_file() else b""
                )
    return content.hexdigest()[:12]


def _is_code(line: bytes) -> bool:
    return not line.startswith(b"../") and b".dist-info/" not in line and b".pyc," not in line


def _is_checkout(path: Path) -> bool:
    """Whether it is a source folder, as of an editable install, and no whole environment."""
    is_installed = re.search(
        r"/(lib(64)?/python[\d.]*|node_modules|(site|dist)-packages)(/|$)", str(path)
    )
    return path.is_dir() and not (is_installed or any(path.glob("bin/python*")) or _too_wide(path))


def python_tool(python: Path) -> ToolMounts:
    return _tool(_python_needs(_behind_shim(absolute(python))))


def _which(name: str) -> Path:
    found = shutil.which(name)
    if found is None:
        raise BenchlockError(f"`{name}` is not on PATH. Install it, or activate its environment.")
    return _behind_shim(absolute(found))


def _behind_shim(program: Path) -> Path:
    """pyenv and its kin put a script on PATH that picks the real program."""
    if program.parent.name != "shims":
        return program
    root = program.parent.parent
    name = root.name.lstrip(".")
    manager = shutil.which(name, path=root / "bin") or shutil.which(name)
    return Path(_ask([manager, "which", program.name]).strip()) if manager else program


def _needs(program: Path) -> ToolMounts:
    """The program, the package that it belongs to, and its interpreter."""
    real = program.resolve()
    if re.fullmatch(r"python[\d.]*", real.name) and _interpreter(real) is None:
        return _python_needs(program)
    own = ToolMounts((*hops(program), *_package(real)), _path_entry(program))
    interpreter = _interpreter(real)
    if interpreter is None:
        return own
    if interpreter == "/bin/sh" and (real.parent.parent / "pyvenv.cfg").is_file():
        interpreter = str(real.parent / "python")  # pip's wrapper for long paths and spaces
    beside = shutil.which(interpreter, path=program.parent)
    other = _needs(_behind_shim(Path(beside)) if beside else _which(interpreter))
    # An interpreter named by its full path needs no place on PATH.
    path = own.path if "/" in interpreter else own.path + other.path
    return ToolMounts(own.read_only + other.read_only, path)


def _python_needs(python: Path) -> ToolMounts:
    prefixes, places = json.loads(_ask([str(python), "-E", "-c", PYTHON_PLACES]).splitlines()[-1])
    read_only = [*hops(python), *map(absolute, prefixes)]
    for place in map(absolute, places):
        # Of an editable install at the project's own root, only the packages are shown.
        packages = [file.parent for file in place.glob("*/__init__.py")]
        read_only += packages if _too_wide(place) else [place]
    return ToolMounts(tuple(read_only), _path_entry(python))


def _package(real: Path) -> Iterator[Path]:
    modules = [folder for folder in real.parents if folder.name == "node_modules"]
    if modules:
        yield modules[-1]
    elif any((real.parent.parent / mark).exists() for mark in ("pyvenv.cfg", "conda-meta")):
        yield real.parent.parent
    else:  # `npm link` leaves a package in its own checkout
        packages = [folder for folder in real.parents[:3] if (folder / "package.json").is_file()]
        yield from packages[:1]


def _interpreter(program: Path) -> str | None:
    with program.open("rb") as file:
        match = SHEBANG.match(file.readline(1024))
    return os.fsdecode(match[1]) if match else None


def hops(program: Path) -> Iterator[Path]:
    """Every link on the way to a program, and the program."""
    yield program
    while program.is_symlink():
        program = absolute(program.parent.resolve() / program.readlink())
        yield program
    yield program.resolve()


def _path_entry(program: Path) -> tuple[str, ...]:
    found = shutil.which(program.name, path=SYSTEM_PATH)
    return () if found and program.parent.samefile(Path(found).parent) else (str(program.parent),)


def _too_wide(folder: Path) -> bool:
    """Whether a folder holds the home folder, its private data, or the project that we run in."""
    private = [Path.home(), Path.home() / ".local/share", Path.cwd()]
    return any(path.resolve().is_relative_to(folder.resolve()) for path in private)


def _tool(needs: ToolMounts) -> ToolMounts:
    shown = (path for path in needs.read_only if not _too_wide(path))
    return ToolMounts(_outermost(shown), tuple(dict.fromkeys(needs.path)))


def _outermost(paths: Iterable[Path]) -> tuple[Path, ...]:
    kept: list[Path] = []
    for path in sorted(paths):
        # A virtual environment under /usr may lie in a hidden project, so it is still named.
        system = within(path, SYSTEM_FOLDERS) and not (path / "pyvenv.cfg").is_file()
        if not system and not within(path, kept):
            kept.append(path)
    return tuple(kept)


def _ask(argv: list[str]) -> str:
    try:
        return subprocess.run(argv, capture_output=True, text=True, timeout=60, check=True).stdout
    except (OSError, subprocess.SubprocessError) as error:
        raise BenchlockError(f"{argv[0]} does not run on this machine. Reinstall it.") from error
