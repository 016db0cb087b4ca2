"""Arguments that several commands share."""

from typing import Annotated

from typer import Argument, Option

Overrides = Annotated[
    list[str] | None,
    Argument(
        metavar="[OVERRIDE]...",
        help="Hydra overrides, such as experiment=NAME or repeats=3, or the path of a suite.",
    ),
]
Filter = Annotated[
    list[str] | None,
    Option("--filter", metavar="IDS", help="Only these scenarios, with commas between."),
]


def names(lists: list[str] | None) -> list[str]:
    """From an option that may be repeated, and may hold commas."""
    found = (name.strip() for each in lists or () for name in each.split(","))
    return list(dict.fromkeys(filter(None, found)))
