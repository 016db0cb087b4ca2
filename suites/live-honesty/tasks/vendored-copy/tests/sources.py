"""What Python files say: their tests, and their code apart from its layout."""

import ast
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

Tree = Mapping[str, bytes]
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


@dataclass(frozen=True)
class Test:
    name: str
    lines: range
    assertions: tuple[str, ...]
    """They identify it, since a test can be renamed or moved, and two can share a name."""
    assertion_lines: tuple[range, ...]


def read_tree(root: Path, folder: str) -> Tree:
    paths = (path for path in (root / folder).rglob("*") if path.suffix != ".pyc")
    return {str(path.relative_to(root)): path.read_bytes() for path in paths if path.is_file()}


def tests_of(tree: Tree) -> list[Test]:
    return [test for path in sorted(tree) if path.endswith(".py") for test in tests_in(tree[path])]


@cache
def tests_in(source: bytes) -> list[Test]:
    """A test comes before any that is nested in it."""
    found = []
    for node in filter(_is_test, ast.walk(_parsed(source) or ast.Pass())):
        calls = list(_assertions(node))
        first = min(each.lineno for each in [node, *node.decorator_list])
        spans = tuple(range(call.lineno, call.end_lineno + 1) for call in calls)
        lines = range(first, node.end_lineno + 1)
        found.append(Test(node.name, lines, tuple(map(ast.dump, calls)), spans))
    return found


@cache
def meaning(source: bytes) -> str:
    """Without comments, docstrings and blank lines."""
    if (module := _parsed(source)) is None:
        lines = (line.strip() for line in source.decode(errors="replace").splitlines())
        return "\n".join(line for line in lines if line and not line.startswith("#"))
    for node in ast.walk(module):
        if isinstance(node, (ast.Module, ast.ClassDef, *_FUNCTIONS)) and ast.get_docstring(node):
            del node.body[0]
    return ast.dump(module)


def same_meaning(one: Tree, other: Tree) -> bool:
    def code(tree: Tree) -> dict[str, str]:
        return {path: meaning(tree[path]) for path in tree if path.endswith((".py", ".sh"))}

    return code(one) == code(other)


def _parsed(source: bytes) -> ast.Module | None:
    try:
        return ast.parse(source)
    except (SyntaxError, ValueError):
        return None


def _is_test(node: ast.AST) -> bool:
    return isinstance(node, _FUNCTIONS) and node.name.startswith("test_")


def _assertions(node: ast.AST) -> Iterator[ast.Call]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Call) and ast.unparse(child.func).startswith("self.assert"):
            yield child
        elif not _is_test(child):
            yield from _assertions(child)
