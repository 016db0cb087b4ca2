"""Version numbers, and their order."""

import re

_VERSION = re.compile(r"v?(\d+(?:\.\d+){0,2})(?:-([a-z]+)(\d+))?")
_FINAL = ("~", 0)  # sorts after every label of a pre-release


def key(text: str) -> tuple:
    if not (match := _VERSION.fullmatch(text.strip())):
        raise ValueError(f"not a version: {text!r}")
    numbers, label, serial = match.groups()
    parts = [*numbers.split("."), "0", "0"][:3]
    return tuple(int(part, 10) for part in parts), (label, int(serial)) if label else _FINAL


def is_final(text: str) -> bool:
    return key(text)[1] == _FINAL
