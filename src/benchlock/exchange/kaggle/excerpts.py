"""The parts of Benchlock's own source that some definitions need, as a small package.

An exported task scores with these, so there is no second copy of a scorer to fall behind. Whole
modules would not do: their other parts import libraries that Kaggle may lack.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

_ROOT = Path(__file__).parents[3]
# What tables name as MODULE:NAME, but for the scorers of transcripts, which no exported task has.
_NAMED = re.compile(r"(benchlock\.(?:legacy\.\w+|scorers\.\w+(?=:[A-Z]))):(\w+)")


def excerpts(modules: Iterable[str]) -> dict[str, str]:
    """By file: the whole of `modules`, and whatever they use of others."""
    package = _Package()
    for module in modules:
        package.need(module, None)
    return package.files()


class _Package:
    def __init__(self) -> None:
        self._bodies: dict[str, list[ast.stmt]] = {}
        self._needed: dict[str, set[str]] = defaultdict(set)

    def need(self, module: str, name: str | None) -> None:
        """With no name, all of the module."""
        if name in self._needed[module]:
            return
        if name:
            self._needed[module].add(name)
        for statement in self._body(module):
            bound = _bound(statement)
            if name is None:
                for each in bound:
                    self.need(module, each)
            elif name in bound:
                self._follow(module, statement, name)

    def _follow(self, module: str, statement: ast.stmt, name: str) -> None:
        if isinstance(statement, ast.ImportFrom):
            original = next(each.name for each in statement.names if _local(each) == name)
            return self._follow_import(statement.module or "", original)
        for node in ast.walk(statement):
            if isinstance(node, ast.Name):
                self.need(module, node.id)
            elif isinstance(node, ast.Constant) and (named := _NAMED.fullmatch(str(node.value))):
                self.need(named[1], named[2])
            elif isinstance(node, ast.AnnAssign):
                # pydantic looks up a field's type even where it is named in quotes.
                for part in ast.walk(node.annotation):
                    if isinstance(part, ast.Constant) and isinstance(part.value, str):
                        self.need(module, part.value)
            elif isinstance(node, ast.ImportFrom) and isinstance(statement, ast.FunctionDef):
                for each in node.names:
                    self._follow_import(node.module or "", each.name)
        return None

    def _follow_import(self, origin: str, name: str) -> None:
        if origin.partition(".")[0] != "benchlock":
            return
        if name.islower() and _path(f"{origin}.{name}").exists():
            self.need(f"{origin}.{name}", None)
        else:
            self.need(origin, name)

    def _body(self, module: str) -> list[ast.stmt]:
        if module not in self._bodies:
            self._bodies[module] = ast.parse(_path(module).read_bytes()).body
        return self._bodies[module]

    def files(self) -> dict[str, str]:
        files = {}
        for module, body in self._bodies.items():
            needed, path = self._needed[module], _path(module).relative_to(_ROOT)
            kept = [statement for statement in body if _bound(statement) & needed]
            for statement in kept:
                if isinstance(statement, ast.Import | ast.ImportFrom):
                    statement.names = [each for each in statement.names if _local(each) in needed]
            files[path.as_posix()] = "".join(f"{ast.unparse(each)}\n" for each in kept)
            for parent in path.parents[:-1]:
                files.setdefault(f"{parent.as_posix()}/__init__.py", "")
        return dict(sorted(files.items()))


def _path(module: str) -> Path:
    path = _ROOT.joinpath(*module.split("."))
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")


def _local(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def _bound(statement: ast.stmt) -> set[str]:
    """The names that a statement defines or, like `TABLE.clear()`, changes."""
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return set(map(_local, statement.names))
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return {statement.name}
    names = [node for node in ast.walk(statement) if isinstance(node, ast.Name)]
    if isinstance(statement, ast.Expr):
        return {name.id for name in names}
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}
