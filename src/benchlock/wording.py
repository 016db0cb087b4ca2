"""Phrases that messages and reports share."""

from collections.abc import Sequence

UNPROVEN = "The suite has no oracle, so it is unproven that its tasks can be solved."


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(names: Sequence[str], most: int = 5, separator: str = ", ") -> str:
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return separator.join(names[:most]) + rest
