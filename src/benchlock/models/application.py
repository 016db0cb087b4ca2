"""A user's function under test: where it lies, and the files that it is made of."""

import ast
import hashlib
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple, Self

from benchlock.core import git
from benchlock.core.documents import read_text
from benchlock.core.errors import BenchlockError

MOST_FILES = 10_000
_NOT_SOURCE = {"site-packages", "dist-packages", "node_modules", "__pycache__"}


class Files(NamedTuple):
    own: list[Path]
    """What the application is made of."""
    untracked: list[Path]
    """These would be its own, if git tracked them."""
    others: list[Path]
    """The rest of its repository."""


@dataclass(frozen=True)
class Application:
    root: Path
    """The project's, where it runs."""
    function: str
    source: Mapping[str, str] = field(default_factory=dict)
    """What `read_source` gave when a job began. No process may start on any other."""
    python: str | None = None
    """Its own interpreter: a path from the project's root, or a program's name."""
    model_keys: frozenset[str] = frozenset()
    """The variables that hold the keys of the project's models."""
    own_keys: frozenset[str] = frozenset()
    """Those that its own file names."""
    has_models: bool = False
    """Whether its file says which models it `uses`."""

    @classmethod
    def at(cls, root: Path, function: str) -> Self:
        if not (application := cls(root, function)).file.is_file():
            raise BenchlockError(f"function: {function} names no file under the project's root")
        return cls(root, function, application.read_source())

    @property
    def file(self) -> Path:
        return _plain(self.root / self.function.rpartition(":")[0])

    @property
    def entry(self) -> tuple[str, ...]:
        """The two folders to import from, the module, and the function's name."""
        folder = _import_root(self.file)
        module = ".".join(self.file.relative_to(folder).with_suffix("").parts)
        return str(folder), str(self.repository), module, self.function.rpartition(":")[2]

    @property
    def repository(self) -> Path:
        return git.repository_of(self.file.parent) or self.root

    def name_of(self, path: Path) -> str:
        return Path(os.path.relpath(path, self.root)).as_posix()

    def read_source(self) -> dict[str, str]:
        """The SHA-256 of its file, and of what it imports from beside that or from the project."""
        texts = {self.name_of(path): read_text(path) for path in self._imported(lambda _: ())}
        return {name: hashlib.sha256(texts[name].encode()).hexdigest() for name in sorted(texts)}

    def files(self, depends: Sequence[str] | None, is_benchmark: Callable[[Path], bool]) -> Files:
        """What it imports, with what it `depends` on or else all that git tracks beside it."""
        tracked, untracked = (
            [path for path in paths if not is_benchmark(path) and path.exists()]
            for paths in git.files_around(self.file.parent) or ([], _walk(self.root))
        )
        listed = [*tracked, *untracked]
        roots = {_import_root(path) for path in listed if path.suffix == ".py"}
        folders = sorted({*roots, self.repository})
        own = set(self._imported(lambda name: _installed_from(name) or folders))
        if depends is None:
            own.update(tracked)
        for name in depends or ():
            if not (place := _plain(self.root / name)).exists():
                raise BenchlockError(f"{self.function} depends on {name}, which does not exist")
            inside = [path for path in listed if path.is_relative_to(place)]
            # What is named counts even if git ignores it, as it may an index or weights.
            own.update(inside or [path for path in _walk(place) if not is_benchmark(path)])
            own.update([place] if place.is_file() else [])
        if len(own) > MOST_FILES:
            raise BenchlockError(
                f"{self.function} is made of over {MOST_FILES:,} files: "
                "list those that matter under `depends`, in the model's file"
            )
        candidates = set() if depends is not None else {*untracked} - own
        return Files(sorted(own), sorted(candidates), sorted({*listed} - own - candidates))

    def _imported(self, elsewhere: Callable[[str], Iterable[Path]]) -> list[Path]:
        """Nothing is run. `elsewhere` gives more folders in which a top-level module may lie."""
        usual = _import_root(self.file), self.root

        def folders(name: str) -> Iterable[Path]:
            is_near = any((up / name).is_dir() or (up / f"{name}.py").is_file() for up in usual)
            return usual if is_near or name in sys.stdlib_module_names else elsewhere(name)

        found, waiting = dict[Path, None](), [self.file] if self.file.is_file() else []
        while waiting:
            if (path := waiting.pop()) not in found:
                found[path] = None
                waiting += _modules_of(path, folders)
        return list(found)


def _plain(path: Path) -> Path:
    return Path(os.path.normpath(path))


def _walk(folder: Path) -> list[Path]:
    """Its files, less hidden ones and installed packages."""
    found: list[Path] = []
    for parent, folders, names in os.walk(folder):
        folders[:] = (each for each in folders if each[0] != "." and each not in _NOT_SOURCE)
        found += (Path(parent, name) for name in names if name[0] != ".")
    return found


def _import_root(file: Path) -> Path:
    """The folder that holds the file or, if that is in a package, the package."""
    return next(each for each in file.parents if not (each / "__init__.py").is_file())


def _installed_from(name: str) -> list[Path]:
    """The folder of a module that is on PYTHONPATH, or was installed in editable form."""
    with suppress(ImportError, ValueError):
        spec = find_spec(name) if name != "benchlock" else None
        if spec and spec.origin and _NOT_SOURCE.isdisjoint(Path(spec.origin).parts):
            return [_import_root(Path(spec.origin))]
    return []


def _modules_of(path: Path, folders: Callable[[str], Iterable[Path]]) -> Iterator[Path]:
    packages = (each / "__init__.py" for each in path.parents[:2])
    candidates = list(packages) if (path.parent / "__init__.py").is_file() else []
    for level, module in _imports(path):
        parts = list(filter(None, module.split(".")))
        for folder in path.parents[level - 1 : level] if level else folders(parts[0]):
            for part in parts:
                folder /= part
                candidates += [folder / "__init__.py", folder.with_name(f"{part}.py")]
    return filter(Path.is_file, candidates)


def _imports(path: Path) -> Iterator[tuple[int, str]]:
    """Each module that may be meant, with the number of dots before it."""
    # A file that Python cannot read is reported when the application is imported.
    with suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from ((0, each.name) for each in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from ((node.level, f"{node.module or ''}.{each.name}") for each in node.names)
