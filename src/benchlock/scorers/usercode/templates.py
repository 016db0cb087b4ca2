"""Prompt templates: sandboxed, strict about names, and never applied to a case's own text."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

from jinja2 import Environment, StrictUndefined, TemplateSyntaxError, Undefined, meta, nodes
from jinja2.sandbox import ImmutableSandboxedEnvironment

from benchlock.core.console import misread, warn
from benchlock.core.errors import BenchlockError
from benchlock.core.versions import TEMPLATES, pick
from benchlock.scorers.usercode.cell_types import CHECKS, with_checks

Render = Callable[[Mapping[str, Any]], str]

_SINGLE_BRACES = re.compile(r"(?<!\{)\{ *[^\W\d]\w* *\}")
# The first branch passes over LaTeX, such as \boxed{answer} or x^{n}.
_PLACEHOLDER = re.compile(
    r"(?:\\[A-Za-z]+|\^)(?:\{[^{}]*\})+|\{ *(?P<name>[^\W\d]\w*)(?:[.\[!:][^{}\s]*)? *\}"
)
_WRITTEN_LINE_BREAK = re.compile(r"\\n(?![a-z])")


def _environment(**filters: Callable[..., Any]) -> Environment:
    jinja = ImmutableSandboxedEnvironment(undefined=StrictUndefined, keep_trailing_newline=True)
    # `lipsum` is random, and a column named like any of these would be shadowed when absent.
    jinja.globals.clear()
    jinja.filters.update(filters)
    return jinja


def _to_json(value: Any, indent: int | None = None) -> str:
    """Jinja's own is made for web pages: it escapes <, ' and all but ASCII, and sorts keys."""
    return json.dumps(value, ensure_ascii=False, indent=indent)


def _from_json(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError as error:
        raise ValueError(f"fromjson was given text that is not JSON ({error})") from None


_JINJA = {1: _environment(), 2: _environment(tojson=_to_json, fromjson=_from_json, **CHECKS)}


def _shown(value: Any) -> Any:
    """Jinja would send a model Python's own spelling of these."""
    if value is None:
        raise ValueError("a value is null; fill it in, or write {{ column or '' }}")
    # What is undefined is callable too, and Jinja has its own way with it.
    if callable(value) and not isinstance(value, Undefined):
        raise ValueError("a name is also a method's; write column['items'], not column.items")
    return value


def compile_template(text: str, where: str, version: int = 1) -> Render:
    with _syntax_errors(where):
        return pick(TEMPLATES, version, _JINJA).from_string(text).render


def compile_value(spell: Callable[[Any], str], version: int, text: str) -> Render:
    """An assertion's value, in which `spell` writes out each cell."""
    jinja = pick(TEMPLATES, version, _JINJA).overlay(finalize=lambda cell: spell(_shown(cell)))
    return jinja.from_string(text).render


def compile_prompt(text: str, where: str, version: int = 1) -> Render:
    jinja = pick(TEMPLATES, version, _JINJA).overlay(finalize=_shown)
    with _syntax_errors(where):
        tree = jinja.parse(text)
        parts = _plain_parts(tree, names_in(text))
        if version > 1:
            with_checks(tree, names_in(text)).set_environment(jinja)
        render = jinja.from_string(tree).render
    return partial(_joined, parts, render) if parts else render


def _plain_parts(tree: nodes.Template, columns: set[str]) -> list[tuple[str, bool]]:
    """Of a template that is only text and `{{ column }}`: each part, and whether it is a column."""
    parts = []
    for output in tree.body:
        for node in output.nodes if isinstance(output, nodes.Output) else [output]:
            if isinstance(node, nodes.TemplateData):
                parts.append((node.data, False))
            elif isinstance(node, nodes.Name) and node.name in columns:
                parts.append((node.name, True))
            else:
                return []
    return parts


def _joined(parts: list[tuple[str, bool]], render: Render, values: Mapping[str, Any]) -> str:
    """Ten times as fast as Jinja, which is left any cell that it might refuse or convert."""
    texts = []
    for part, is_column in parts:
        text = values.get(part) if is_column else part
        if type(text) is not str or (is_column and (not text or text.isspace())):
            return render(values)
        texts.append(text)
    return "".join(texts)


@contextmanager
def _syntax_errors(where: str) -> Iterator[None]:
    try:
        yield
    except TemplateSyntaxError as error:
        raise BenchlockError(f"{where}: line {error.lineno}: {error.message}") from None


def check_plain_text(text: str, where: str, is_column: Callable[[str], bool], version: int) -> None:
    """Look for what was meant to be replaced, in the parts that are sent as they stand."""
    is_raw = False
    for _, kind, part in _JINJA[1].lex(text):
        if kind == "comment" and part[:1].strip():
            warn(
                f"{where}: {{#{part[:20]}… is a comment up to the next #}}, and is not sent; "
                "if it is text, keep it between {% raw %} and {% endraw %}"
            )
        if kind != "data" or is_raw:
            is_raw = kind == "raw_begin"
            continue
        for found in _PLACEHOLDER.finditer(part):
            if found["name"] and is_column(found["name"]):
                misread(_sent_as_it_stands(where, found[0]), version)
        if _WRITTEN_LINE_BREAK.search(part):
            warn(
                f"{where}: \\n is sent as a backslash and an n; for a line break use double quotes "
                "or a | block, or else keep it between {% raw %} and {% endraw %}"
            )


def refuse_single_braces(text: str, where: str) -> None:
    """Python's own placeholders, which Jinja takes for plain text."""
    if not names_in(text) and "{%" not in text and (single := _SINGLE_BRACES.search(text)):
        raise BenchlockError(_sent_as_it_stands(where, single[0]))


def _sent_as_it_stands(where: str, placeholder: str) -> str:
    return (
        f"{where}: every case would be sent {placeholder} as it stands; write {{{placeholder}}} "
        "for a column, or keep the text between {% raw %} and {% endraw %}"
    )


def names_in(text: str) -> set[str]:
    """The columns that a valid template uses."""
    return meta.find_undeclared_variables(_JINJA[2].parse(text))
