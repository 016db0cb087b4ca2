"""The types that need only the reply's text. Each raises ValueError for a value it cannot use."""

import json
import re
import unicodedata
from collections.abc import Callable, Mapping
from typing import Any

from benchlock.scorers.assertions.assertion import Assertion, Found
from benchlock.scorers.assertions.javascript import as_string, is_same, parse_json, search
from benchlock.scorers.assertions.json_values import objects_in, parse_yaml, violation

_FIELD = re.compile(r'[\s,]*+(?:"((?>\\["\\]|""|[^"])*+)"\s*+(?=,|\Z)|([^",][^,]*+)|\Z)')


def _contains(assertion: Assertion, reply: str) -> Found:
    name, _, how_many = assertion.kind.partition("-")
    wanted = _items(assertion.value) if how_many else [_text(assertion.value)]

    def folded(text: str) -> str:
        if name == "icontains":
            return text.lower()
        return text if how_many else _normalized(assertion, text)

    seen = folded(reply)
    present = [each for each in wanted if folded(each) in seen]
    missing = [each for each in wanted if each not in present]
    holds = bool(present) if how_many == "any" else not missing
    expected = f"contains {f'{how_many} of ' * bool(how_many)}{_quoted(*wanted)}"
    return Found(
        holds,
        expected + ", in any case" * (name == "icontains"),
        f"it has {_quoted(*present)}" if holds else f"it lacks {_quoted(*missing)}",
    )


def _starts_with(assertion: Assertion, reply: str) -> Found:
    start = _text(assertion.value)
    actual = f"it starts with {_quoted(reply[: len(start) + 20])}"
    return Found(reply.startswith(start), f"starts with {_quoted(start)}", actual)


def _equals(assertion: Assertion, reply: str) -> Found:
    if (value := assertion.value) is None:
        raise ValueError("it needs a `value`")
    if not isinstance(value, dict | list):
        holds = _normalized(assertion, reply) == _normalized(assertion, as_string(value))
        return Found(holds, f"equals {_quoted(as_string(value))}", _quoted(reply))
    expected = f"equals the JSON {_quoted(value)}"
    try:
        return Found(is_same(value, parse_json(reply)), expected, reply)
    except ValueError as error:
        return Found(False, expected, f"it is not JSON: {error}")


def _regex(assertion: Assertion, reply: str) -> Found:
    match = search(pattern := _text(assertion.value), reply)
    actual = "nothing matches" if match is None else f"{_quoted(match)} matches"
    return Found(match is not None, f"matches /{pattern}/", actual)


def _is_json(assertion: Assertion, reply: str) -> Found:
    schema = _schema(assertion.value)
    expected = "is JSON" + " that fits the schema" * bool(schema)
    try:
        value = parse_json(reply)
    except ValueError as error:
        fence = "; it is in a code fence, which contains-json allows" * ("```" in reply[:10])
        return Found(False, expected, f"it is not JSON: {error}{fence}")
    fault = violation(value, schema)
    return Found(not fault, expected, fault or "it is")


def _contains_json(assertion: Assertion, reply: str) -> Found:
    schema, fault = _schema(assertion.value), None
    expected = "contains a JSON object" + " that fits the schema" * bool(schema)
    for each in objects_in(reply):
        if not (fault := violation(each, schema)):
            return Found(True, expected, f"it has {_quoted(each)}")
    return Found(False, expected, fault or "it has no JSON object")


def _text(value: Any) -> str:
    if isinstance(value, bool):
        raise ValueError("its value is read as true or false; put it in quotes")
    if value == "" or not isinstance(value, str | int | float):
        raise ValueError("its `value` must be text or a number, and not empty")
    return as_string(value)


def _items(value: Any) -> list[str]:
    items = _fields(value) if isinstance(value, str) else value
    if not (isinstance(items, list) and items):
        raise ValueError("its `value` must be a list, or texts between commas")
    return [_text(each) for each in items]


def _fields(text: str) -> list[str]:
    """Between commas. One in double quotes may hold commas, and a quote as \\" or as two."""
    fields, place = [], 0
    while place < len(text):
        if not (field := _FIELD.match(text, place)):
            raise ValueError(f"a quote in {text!r:.80} does not end at a comma; give a list")
        if field[1] is not None:
            fields.append(re.sub(r'\\(["\\])|"(")', lambda each: each[1] or each[2], field[1]))
        elif field[2]:
            fields.append(field[2].strip())
        place = field.end()
    return fields


def _schema(value: Any) -> dict[str, Any]:
    schema = parse_yaml(value) if isinstance(value, str) else value
    if not isinstance(schema, dict | None):
        raise ValueError("its `value` must be a JSON Schema")
    violation(None, schema or {})  # A faulty schema is refused whatever the reply is.
    return schema or {}


def _normalized(assertion: Assertion, text: str) -> str:
    form = assertion.normalize
    return unicodedata.normalize("NFC" if form is True else form, text) if form else text


def _quoted(*values: Any) -> str:
    return ", ".join(json.dumps(each, ensure_ascii=False) for each in values)


ON_TEXT: Mapping[str, Callable[[Assertion, str], Found]] = {
    **dict.fromkeys(("contains", "contains-any", "contains-all"), _contains),
    **dict.fromkeys(("icontains", "icontains-any", "icontains-all"), _contains),
    "starts-with": _starts_with,
    "equals": _equals,
    "regex": _regex,
    "is-json": _is_json,
    "contains-json": _contains_json,
}
