"""A long text is stored once, where its scenario sends it. Inputs and requests point there."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from functools import reduce
from operator import getitem
from typing import Any, AnyStr

import orjson
from pydantic_core import from_json

from benchlock.core.hashing import canonical_json
from benchlock.core.scenario import Scenario
from benchlock.store.images import with_images

LONG = 4096
"""Characters. Pointing to a shorter text would cost more than it saves."""

# It reads as <text HASH BYTES>. No request spells < with an escape, so no text can pass for one.
TEXT_MARK = rb"\u003ctext "
# The first branch passes over a backslash that is part of some text.
_REFERENCES = re.compile(rb"\\\\|\\u003ctext [0-9a-f]{64} (\d{1,12})\\u003e")


def without_texts(body: bytes, scenario: Scenario) -> bytes:
    """A request as it is recorded."""
    for reference, text in _references(scenario) if len(body) >= LONG else ():
        at = _position(text, body)
        if at > 0 and body[at - 1 : at] != b"\\":
            body = body[:at] + reference + body[at + len(text) :]
    return body


def as_sent(recorded: bytes, scenario: Scenario, images: Mapping[str, bytes]) -> bytes:
    return with_images(with_texts(recorded, scenario), images)


def with_texts(recorded: bytes, scenario: Scenario) -> bytes:
    """A request as it was sent, but for its images."""
    if TEXT_MARK not in recorded:
        return recorded
    texts = dict(_references(scenario))
    return _REFERENCES.sub(lambda found: texts.get(found[0], found[0]), recorded)


def bytes_left_out(recorded: bytes) -> int:
    """How much longer the request is with its texts."""
    return sum(int(each[1]) - len(each[0]) for each in _REFERENCES.finditer(recorded) if each[1])


def without_quotes(inputs: str, sent: Mapping[str, str | None]) -> tuple[str, str | None]:
    """The inputs with null for each long text that one of the `sent` columns holds.

    With them comes the list of those, as [keys, column, start, stop], or None. Both are JSON.
    """
    try:
        values, quotes = from_json(inputs), []
    except ValueError:  # It holds a lone surrogate.
        return inputs, None
    for keys, text in list(_long_texts(values)):
        for column, whole in sent.items():
            if whole and (at := _position(text, whole)) >= 0:
                quotes.append((keys, column, at, at + len(text)))
                reduce(getitem, keys[:-1], values)[keys[-1]] = None
                break
    return (_compact(values), _compact(quotes)) if quotes else (inputs, None)


def quoted_values(inputs: str, quotes: str | None, sent: Mapping[str, str]) -> Any:
    values = json.loads(inputs)
    for keys, column, start, stop in json.loads(quotes or "[]"):
        reduce(getitem, keys[:-1], values)[keys[-1]] = sent[column][start:stop]
    return values


def with_quotes(inputs: str, quotes: str | None, system: str, prompt: str) -> str:
    """The inputs to the byte, as they are hashed."""
    if not quotes:
        return inputs
    return _compact(quoted_values(inputs, quotes, {"system": system, "prompt": prompt}))


def inputs_json(inputs: Mapping[str, Any]) -> str:
    """Their `canonical_json`."""
    return (
        _compact(dict(sorted(inputs.items()))) if _is_ascii(inputs) else canonical_json({**inputs})
    )


def _references(scenario: Scenario) -> Iterator[tuple[bytes, bytes]]:
    """Each long text as JSON spells it, after its reference. One may hold another."""
    sent = [scenario.prompt, scenario.system, scenario.fewshot, scenario.messages]
    texts = (text for _, text in _long_texts([*sent, scenario.follow_ups]))
    for text in sorted(texts, key=len, reverse=True):
        spelt = orjson.dumps(text)[1:-1]
        name = hashlib.sha256(spelt).hexdigest().encode()
        yield TEXT_MARK + rb"%b %d\u003e" % (name, len(spelt)), spelt


def _long_texts(value: Any, keys: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], str]]:
    if isinstance(value, str) and len(value) >= LONG:
        yield keys, value
    elif isinstance(value, dict | list | tuple):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _long_texts(inner, (*keys, key))


def _position(text: AnyStr, whole: AnyStr) -> int:
    # Preparing a search for all of a long text takes longer than the search.
    at = whole.find(text[:32])
    return at if at < 0 or whole.startswith(text, at) else whole.find(text)


def _compact(value: Any) -> str:
    if isinstance(value, dict) and _is_ascii(value):
        return orjson.dumps(value).decode()
    return json.dumps(value, separators=(",", ":"))


def _is_ascii(values: Mapping[Any, Any]) -> bool:
    """orjson spells such texts as the `json` module does, in a twentieth of the time."""
    texts = (*values, *values.values())
    return all(type(each) is str and each.isascii() and "\x7f" not in each for each in texts)
