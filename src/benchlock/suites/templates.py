"""Prompt templates: sandboxed, strict about names, and never applied to a case's own text."""

from collections.abc import Callable, Mapping
from typing import Any

from jinja2 import StrictUndefined, TemplateSyntaxError, meta
from jinja2.sandbox import ImmutableSandboxedEnvironment

from benchlock.errors import BenchlockError

_JINJA = ImmutableSandboxedEnvironment(undefined=StrictUndefined, keep_trailing_newline=True)
# `lipsum` is random, and a column named like any of these would be shadowed when absent.
_JINJA.globals.clear()


def compile_template(text: str, where: str) -> Callable[[Mapping[str, Any]], str]:
    try:
        return _JINJA.from_string(text).render
    except TemplateSyntaxError as error:
        raise BenchlockError(f"{where}: line {error.lineno}: {error.message}") from None


def names_in(text: str) -> set[str]:
    """The columns that a valid template uses."""
    return meta.find_undeclared_variables(_JINJA.parse(text))
