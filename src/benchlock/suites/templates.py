"""Prompt templates: sandboxed, strict about names, and never applied to a case's own text."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from jinja2 import Environment, StrictUndefined, TemplateSyntaxError, meta
from jinja2.sandbox import ImmutableSandboxedEnvironment

from benchlock.errors import BenchlockError
from benchlock.versions import TEMPLATES, pick

_JINJA = ImmutableSandboxedEnvironment(undefined=StrictUndefined, keep_trailing_newline=True)
# `lipsum` is random, and a column named like any of these would be shadowed when absent.
_JINJA.globals.clear()
_SINGLE_BRACES = re.compile(r"(?<!\{)\{ *[^\W\d]\w* *\}")


def _shown(value: Any) -> Any:
    """Jinja would send a model Python's own spelling of these."""
    if value is None:
        raise ValueError("a value is null; fill it in, or write {{ column or '' }}")
    if callable(value):
        raise ValueError("a name is also a method's; write column['items'], not column.items")
    return value


_PROMPTS = _JINJA.overlay(finalize=_shown)

Render = Callable[[Mapping[str, Any]], str]


def compile_template(text: str, where: str, version: int = 1) -> Render:
    return _compile(text, where, pick(TEMPLATES, version, {1: _JINJA}))


def _compile(text: str, where: str, jinja: Environment) -> Render:
    try:
        return jinja.from_string(text).render
    except TemplateSyntaxError as error:
        raise BenchlockError(f"{where}: line {error.lineno}: {error.message}") from None


def compile_prompt(text: str, where: str, version: int = 1) -> Render:
    return _compile(text, where, pick(TEMPLATES, version, {1: _PROMPTS}))


def refuse_single_braces(text: str, where: str) -> None:
    """Python's own placeholders, which Jinja takes for plain text."""
    if not names_in(text) and "{%" not in text and (single := _SINGLE_BRACES.search(text)):
        raise BenchlockError(
            f"{where}: every case would be sent {single[0]} as it stands; write {{{single[0]}}} "
            "for a column, or keep the text between {% raw %} and {% endraw %}"
        )


def names_in(text: str) -> set[str]:
    """The columns that a valid template uses."""
    return meta.find_undeclared_variables(_JINJA.parse(text))
