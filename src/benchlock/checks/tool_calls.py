"""A model's tool calls, compared with the expected ones."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from benchlock.checks.json_answers import strict_json
from benchlock.core.verdict import FormatError

_LONGEST_SHOWN = 80


class Call(NamedTuple):
    name: str
    arguments: dict[str, Any]


def differences(
    calls: Sequence[tuple[str, str]], expected: Sequence[Mapping[str, Any]]
) -> list[str]:
    """How `calls`, each a name and its arguments as JSON text, differ from those expected.

    Empty if they agree. The order of calls and of keys is free, and 1 equals 1.0 but not true.
    Broken arguments raise FormatError, and a malformed expectation a plain ValueError.
    """
    missing = [_expected(each) for each in expected]
    extra = []
    for call in (Call(name, _arguments(name, text)) for name, text in calls):
        # Not `in` or `remove`, to which true equals 1.
        twin = next((i for i, each in enumerate(missing) if _same(each, call)), None)
        if twin is None:
            extra.append(call)
        else:
            del missing[twin]
    return list(_describe(extra, missing))


def _describe(extra: list[Call], missing: list[Call]) -> Iterator[str]:
    for call in extra:
        namesakes = {
            index: list(_differing(each.arguments, call.arguments, call.name))
            for index, each in enumerate(missing)
            if each.name == call.name
        }
        if namesakes:
            nearest = min(namesakes, key=lambda index: len(namesakes[index]))
            del missing[nearest]
            yield from namesakes[nearest]
        else:
            yield f"unexpected call: {call.name}({_shown(call.arguments)})"
    for call in missing:
        yield f"missing call: {call.name}({_shown(call.arguments)})"


def _same(a: Call, b: Call) -> bool:
    return a.name == b.name and not any(_differing(a.arguments, b.arguments, a.name))


def _differing(wanted: Any, given: Any, path: str) -> Iterator[str]:
    if isinstance(wanted, dict) and isinstance(given, dict):
        for key in sorted(wanted.keys() | given.keys()):
            if key not in given:
                yield f"{path}.{key}: missing, expected {_shown(wanted[key])}"
            elif key not in wanted:
                yield f"{path}.{key}: not expected, got {_shown(given[key])}"
            else:
                yield from _differing(wanted[key], given[key], f"{path}.{key}")
    elif isinstance(wanted, list) and isinstance(given, list) and len(wanted) == len(given):
        for index, pair in enumerate(zip(wanted, given, strict=True)):
            yield from _differing(*pair, f"{path}[{index}]")
    elif wanted != given or isinstance(wanted, bool) != isinstance(given, bool):
        yield f"{path}: expected {_shown(wanted)}, got {_shown(given)}"


def _arguments(name: str, text: str) -> dict[str, Any]:
    try:
        # Some providers send no text at all for a tool that takes no arguments.
        arguments = strict_json(text.strip() or "{}")
    except FormatError as error:
        raise FormatError(f"the arguments of {name}: {error}") from None
    if not isinstance(arguments, dict):
        raise FormatError(f"the arguments of {name} are not a JSON object")
    return arguments


def _expected(call: Mapping[str, Any]) -> Call:
    named = isinstance(call, Mapping) and isinstance(call.get("name"), str)
    if not named or call.keys() - {"name", "arguments"}:
        raise ValueError(f"an expected call has a name and arguments, and nothing else: {call!r}")
    arguments = {} if call.get("arguments") is None else call["arguments"]
    try:
        text = arguments if isinstance(arguments, str) else json.dumps(arguments)
        return Call(call["name"], _arguments(call["name"], text))
    except (FormatError, TypeError) as error:
        # A FormatError would count against the model.
        raise ValueError(f"in an expected call, {error}") from None


def _shown(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]}…"
