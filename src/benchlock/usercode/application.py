"""A user's function under test: where it lies, and the source that a plan freezes of it."""

import ast
import hashlib
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from benchlock.errors import BenchlockError
from benchlock.store.documents import read_text


@dataclass(frozen=True)
class Application:
    root: Path
    """The project's, where it runs."""
    function: str
    source: Mapping[str, str]
    """The SHA-256 of its file, and of every file of the project that it imports."""

    @classmethod
    def at(cls, root: Path, function: str) -> Self:
        """Nothing is run: imports are followed in the source."""
        file = root / function.rpartition(":")[0]
        if not file.is_file():
            raise BenchlockError(f"function: {function} names no file under the project's root")
        source, waiting, folders = dict[str, str](), [file], (_import_root(file), root)
        while waiting:
            path = waiting.pop()
            if (name := Path(os.path.relpath(path, root)).as_posix()) not in source:
                text = read_text(path)
                source[name] = hashlib.sha256(text.encode()).hexdigest()
                waiting += _imported(path, text, folders)
        return cls(root, function, dict(sorted(source.items())))

    @property
    def entry(self) -> tuple[str, str, str]:
        """The folder to import from, the module, and the function's name."""
        path, _, name = self.function.rpartition(":")
        folder = _import_root(file := self.root / path)
        return str(folder), ".".join(file.relative_to(folder).with_suffix("").parts), name


def _import_root(file: Path) -> Path:
    """The folder that holds the file or, if that is in a package, the package."""
    return next(each for each in file.parents if not (each / "__init__.py").is_file())


def _imported(path: Path, text: str, folders: tuple[Path, ...]) -> Iterator[Path]:
    packages = (each / "__init__.py" for each in path.parents[:2])
    candidates = list(packages) if (path.parent / "__init__.py").is_file() else []
    for level, module in _imports(path, text):
        for folder in path.parents[level - 1 : level] if level else folders:
            for part in filter(None, module.split(".")):
                folder /= part
                candidates += [folder / "__init__.py", folder.with_name(f"{part}.py")]
    return filter(Path.is_file, candidates)


def _imports(path: Path, text: str) -> Iterator[tuple[int, str]]:
    """Each module that may be meant, with the number of dots before it."""
    try:
        tree = ast.parse(text)
    except SyntaxError as error:
        raise BenchlockError(f"{path.name}: line {error.lineno}: {error.msg}") from None
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((0, each.name) for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ((node.level, f"{node.module or ''}.{each.name}") for each in node.names)
