"""Refusing to write a gated data set's rows into a file that is meant to be shared."""

from collections.abc import Sequence

from benchlock.core.errors import BenchlockError


def refuse_gated(gated: Sequence[str], is_allowed: bool) -> None:
    if gated and not is_allowed:
        raise BenchlockError(
            f"{gated[0]} is gated or private, and this would write out its rows or replies to "
            "them. Share the result with `benchlock publish --scores-only` or, if you have the "
            "right to, add --include-gated"
        )
