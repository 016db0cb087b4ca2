"""What each help mode tells a model about the tool."""

import re
from collections.abc import Collection

from benchlock.store.plan import ToolUnderTest

_INJECTED_CHARACTERS = 4000
# An indented name with its description beside it, or argparse's {one,two}.
_LISTED = re.compile(
    r"^[ \t│]+([a-z][\w-]*)(?:, ?[\w-]+)*:?(?: [\[<].*?[\]>])*(?: {2,}|\t|$)", re.M
)
_CHOICES = re.compile(r"\{([\w,-]+)\}")


def subcommands_for(intent: str, overview: str) -> list[str]:
    """Those that the tool's help lists, and that begin a word of the intent."""
    listed = _LISTED.findall(overview) + ",".join(_CHOICES.findall(overview)).split(",")
    return [
        name
        for name in dict.fromkeys(listed)
        if name and re.search(rf"\b{re.escape(name)}", intent, re.IGNORECASE)
    ]


def help_texts(modes: Collection[str], intent: str, tool: ToolUnderTest) -> dict[str, str]:
    """By mode. `none` adds nothing."""
    cli, texts = tool.name, {}
    if "discoverable" in modes:
        texts["discoverable"] = f"Run `{cli} --help` to learn how to use it."
    if "injected" in modes and tool.help:
        known = tool.subcommands
        pages = {cli: tool.help} | {
            f"{cli} {name}": known[name]
            for name in subcommands_for(intent, tool.help)
            if name in known
        }
        texts["injected"] = "\n\n".join(
            f"Help for `{name}`:\n{page}" for name, page in _fitted(pages).items()
        )
    return texts


def _fitted(pages: dict[str, str]) -> dict[str, str]:
    """Short pages stay whole, and long ones share the room that is left."""
    room, fitted = _INJECTED_CHARACTERS, dict(pages)
    for done, name in enumerate(sorted(pages, key=lambda name: len(pages[name]))):
        fitted[name] = pages[name][: room // (len(pages) - done)]
        room -= len(fitted[name])
    return fitted
