"""Finding the command in a reply that was asked for a ```bash block, by the loop's version."""

import re
from collections.abc import Callable, Iterator, Mapping

_SHELL_LANGUAGES = ("bash", "sh", "shell")
_BLOCK = re.compile(r"```([\w-]*)[ \t]*\r?\n(.*?)```", re.DOTALL)
_OPENING = re.compile(r"(`{3,})([\w-]*)[ \t]*\r?\n")
# A fence, or a part of a command in which a fence is only text.
_SHELL_PART = re.compile(
    r"""
      (?P<fence>`{3,})
    | \\.
    | (?<!\S)\#[^\n`]*
    | '[^']*+'
    | "(?:\\.|[^"\\])*+"
    | (?<!<)<<-?[ \t]*[\\'"]?(?P<end>[A-Za-z_][\w-]*+).*?^\t*(?P=end)(?=\r?$|```)
    """,
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)

Blocks = Iterator[tuple[str, str]]
"""Each with its language."""


def _plain_blocks(text: str) -> Blocks:
    return iter(_BLOCK.findall(text))


def _whole_blocks(text: str) -> Blocks:
    """A fence in a here-document or in quotes does not end a shell block."""
    at = 0
    while opening := _OPENING.search(text, at):
        (fence, language), start = opening.groups(), opening.end()
        parts = _SHELL_PART.finditer(text, start) if language.lower() in _SHELL_LANGUAGES else ()
        ends = (part.start() for part in parts if (part["fence"] or "").startswith(fence))
        if (end := next(ends, text.find(fence, start))) < 0:
            return
        yield language, text[start:end]
        at = end + len(fence)


_READERS: Mapping[int, Callable[[str], Blocks]] = {1: _plain_blocks, 2: _whole_blocks}


def first_command(text: str, version: int) -> str | None:
    """Later blocks were written without having seen its output."""
    blocks = _READERS[version](text)
    commands = (code.strip() for language, code in blocks if language.lower() in _SHELL_LANGUAGES)
    return next(filter(None, commands), None)
