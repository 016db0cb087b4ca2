"""A query's answer as a JSON array of objects."""

import json
import re
from collections.abc import Iterable, Sequence
from itertools import count

# DuckDB writes these numbers, and JSON has no word for them.
_STRING_OR_NOT_FINITE = re.compile(r'("(?:[^"\\]++|\\.)*+")|-?(?:nan|inf(?:inity)?)', re.IGNORECASE)
_NOT_ASCII = re.compile("[^\x00-\x7e]+")


def json_rows(columns: Sequence[str], rows: Iterable[Sequence[str | None]]) -> str:
    """Each cell is JSON text already. It is never parsed, so no depth is too great."""
    keys = [json.dumps(name) for name in _distinct(columns)]
    objects = (
        ", ".join(f"{key}: {_finite(cell)}" for key, cell in zip(keys, row, strict=True))
        for row in rows
    )
    text = "[" + ",\n ".join(f"{{{members}}}" for members in objects) + "]"
    return _NOT_ASCII.sub(lambda found: json.dumps(found[0])[1:-1], text)


def _finite(cell: str | None) -> str:
    return _STRING_OR_NOT_FINITE.sub(lambda found: found[1] or "null", cell or "null")


def _distinct(names: Sequence[str]) -> list[str]:
    """A repeated name gets a number, since an object holds each key once."""
    chosen: list[str] = []
    for name in names:
        numbered = (f"{name}_{number}" for number in count(1))
        spare = next(each for each in numbered if each not in (*names, *chosen))
        chosen.append(spare if name in chosen else name)
    return chosen
