"""Values, JSON and regular expressions as JavaScript reads them, so verdicts equal promptfoo's."""

import json
import re
from decimal import Decimal
from functools import lru_cache
from typing import Any, NoReturn

from regress import Regex, RegressError

_ASTRAL = re.compile("[\ud800-\udfff\U00010000-\U0010ffff]")
_ESCAPE = re.compile(r"\\(?:u([dD][89a-fA-F][\da-fA-F]{2})|.)")
_PYTHONS_OWN = re.compile(r"\(\?(?:P[<=]|[aiLmsux]+\)|[>#(])|[*+?}]\+")
# From a surrogate to a character of the private use area.
_SHIFT = 0x800
_EXACT_DIGITS = 15


def _no_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is no JSON value")


DECODER = json.JSONDecoder(
    parse_constant=_no_constant,
    parse_int=lambda digits: float(digits) if len(digits) > _EXACT_DIGITS else int(digits),
)


def parse_json(text: str) -> Any:
    try:
        return DECODER.decode(text)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def is_same(one: Any, other: Any) -> bool:
    """1 is 1.0, and is not true."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(is_same(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(is_same, one, other))
    if {type(one), type(other)} == {int, float}:
        return float(one) == float(other)
    return type(one) is type(other) and bool(one == other)


def as_string(value: Any) -> str:
    """So 2.0 is "2", True is "true", and a list is its items between commas."""
    if isinstance(value, list):
        return ",".join(map(as_string, value))
    if isinstance(value, float):
        if value == 0 or 1e-6 <= abs(value) < 1e21:
            return format(Decimal(repr(value + 0.0)).normalize(), "f")
        return repr(value).replace("e-0", "e-")
    return json.dumps(value, ensure_ascii=False) if isinstance(value, bool | dict) else str(value)


def search(pattern: str, text: str, flags: str = "") -> str | None:
    """The first match. ValueError if JavaScript would refuse the pattern."""
    seen = text if "u" in flags and not re.search("[\ud800-\udfff]", text) else _in_units(text)
    if (found := _compiled(pattern, flags).find(seen)) is None:
        return None
    return seen.encode()[found.range()].decode()


@lru_cache(maxsize=1024)
def _compiled(pattern: str, flags: str) -> Regex:
    def shifted(escape: re.Match[str]) -> str:
        return chr(int(escape[1], 16) + _SHIFT) if escape[1] else escape[0]

    try:
        return Regex(pattern if "u" in flags else _ESCAPE.sub(shifted, _in_units(pattern)), flags)
    except RegressError as error:
        own = _PYTHONS_OWN.search(pattern)
        why = f"it has no {own[0]}" if own else str(error).lower()
        raise ValueError(f"{pattern:.80} is no regular expression in JavaScript: {why}") from None


def _in_units(text: str) -> str:
    """JavaScript takes an emoji for two surrogates. The library cannot, so each gets a stand-in."""

    def stand_ins(found: re.Match[str]) -> str:
        units = memoryview(found[0].encode("utf-16", "surrogatepass")).cast("H")[1:]
        return "".join(chr(unit + _SHIFT) for unit in units)

    return _ASTRAL.sub(stand_ins, text)
