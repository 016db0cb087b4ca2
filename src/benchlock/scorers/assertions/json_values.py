"""Finding JSON in a reply, and holding it to a schema of draft 7 as promptfoo's validator does."""

import ipaddress
import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import date
from functools import cache
from typing import Any

from jsonschema import Draft7Validator, FormatChecker, SchemaError, ValidationError, validators
from jsonschema.protocols import Validator
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT7
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from benchlock.scorers.assertions.javascript import DECODER, search

_LONGEST_OBJECT, _DEEPEST_OBJECT = 100_000, 100
_COMMENT = re.compile(r"""("(?>\\.|[^"\\\n])*+"|(?<![a-zA-Z])'[^'\n]*+'|://\S*+)|//""")
_KEYWORDS = {
    *Draft7Validator.META_SCHEMA["properties"],
    *("$defs", "deprecated", "writeOnly", "nullable", "propertyOrdering", "property_ordering"),
}
_TIME = (
    r"(?:(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d|23:59:60)(?:\.\d+)?"
    r"(?:z|[+-](?:[01]\d|2[0-3])(?::?[0-5]\d)?)"
)
_WORD, _LABEL = r"[\w!#$%&'*+/=?^`{|}~-]+", r"(?!-)[a-z\d-]+(?<!-)"


def _like(pattern: str) -> Callable[[str], object]:
    return re.compile(pattern, re.ASCII | re.IGNORECASE).fullmatch


def _is_date(text: str) -> object:
    return _like(r"\d{4}-\d\d-\d\d")(text) and date.fromisoformat(text)


# jsonschema's own checks vary with the packages that are installed, and a verdict must not.
_FORMATS: Mapping[str, Callable[[str], object]] = {
    "date": _is_date,
    "time": _like(_TIME),
    "date-time": lambda text: _is_date(text[:10]) and _like(rf"[t\s]{_TIME}")(text[10:]),
    "email": _like(rf"{_WORD}(?:\.{_WORD})*@{_LABEL}(?:\.{_LABEL})+"),
    "uri": _like(r"[a-z][a-z\d+.-]*:(?:[\w.~!$&'()*+,;=:@/?#\[\]-]|%[\da-f]{2})+"),
    "uuid": _like(r"(?:urn:uuid:)?[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}"),
    "ipv4": ipaddress.IPv4Address,
    "ipv6": ipaddress.IPv6Address,
}


def parse_yaml(text: str) -> Any:
    """By YAML 1.2, in which `no` and `12:30` are text. A date stays text too."""
    reader = YAML(typ="safe", pure=True)
    reader.allow_duplicate_keys = True
    try:
        return json.loads(json.dumps(reader.load(text), default=str))
    except (YAMLError, TypeError, RecursionError) as error:
        raise ValueError(f"not valid YAML: {getattr(error, 'problem', None) or error}") from None


def objects_in(text: str) -> Iterator[Any]:
    """As leniently as promptfoo: an object may have bare keys and comments, or lack its end."""
    start, closings = text.find("{"), _closings(text)
    while start >= 0:
        end = start + 1
        try:
            found, end = DECODER.raw_decode(text, start)
        except (ValueError, RecursionError):
            stop, lacking, depth = closings[start]
            found = None
            if stop - start <= _LONGEST_OBJECT and depth <= _DEEPEST_OBJECT:
                loose = _COMMENT.sub(lambda each: each[1] or "#", text[start:stop])
                with suppress(ValueError):
                    found, end = parse_yaml(loose + "}" * lacking), stop
        if found is not None:
            yield found
        start = text.find("{", end)


def _closings(text: str) -> dict[int, tuple[int, int, int]]:
    """For each opening brace: where its object ends, how many braces it lacks, and its depth."""
    closings, opened = {}, list[list[int]]()

    def close(stop: int, lacking: int) -> None:
        start, depth = opened.pop()
        closings[start] = stop, lacking, depth
        if opened:
            opened[-1][1] = max(opened[-1][1], depth + 1)

    for brace in re.finditer("[{}]", text):
        if brace[0] == "{":
            opened.append([brace.start(), 1])
        elif opened:
            close(brace.end(), 0)
    for lacking in range(1, len(opened) + 1):
        close(len(text), lacking)
    return closings


def violation(value: Any, schema: Mapping[str, Any]) -> str | None:
    """The first way in which a value breaks a schema. ValueError if the schema cannot be used."""
    try:
        error = next(_validator(json.dumps(schema)).iter_errors(value), None)
    except RecursionError:
        return "it is nested too deeply"
    return None if error is None else f"{error.json_path}: {error.message}"


@cache
def _validator(schema_text: str) -> Validator:
    schema = json.loads(schema_text)
    # Left in, a "$ref" to the root would switch back to the library's own keywords.
    schema.pop("$schema", None)
    try:
        Draft7Validator.check_schema(schema, format_checker=FormatChecker(formats=()))
    except SchemaError as error:
        raise ValueError(f"not a JSON Schema at {error.json_path}: {error.message}") from None
    _require_known(schema, Registry().resolver_with_root(DRAFT7.create_resource(schema)))
    own = {"type": _type, "pattern": _pattern, "format": _format}
    kind = validators.create(
        Draft7Validator.META_SCHEMA,
        {**Draft7Validator.VALIDATORS, **own},
        type_checker=Draft7Validator.TYPE_CHECKER,
    )
    # The default registry downloads whatever a "$ref" names.
    validator: Validator = kind(schema, registry=Registry())
    return validator


def _require_known(schema: Any, resolver: Any) -> None:
    """A keyword that nothing checks would let every reply pass."""
    if not isinstance(schema, dict):
        return
    if unknown := schema.keys() - _KEYWORDS:
        raise ValueError(f"the schema has {min(unknown)}, which is no keyword of draft 7")
    if schema.get("format", "date") not in _FORMATS:
        raise ValueError(f"the format {schema['format']} is not among {', '.join(_FORMATS)}")
    search(schema.get("pattern", ""), "", "u")
    try:
        resolver.lookup(schema.get("$ref", "#"))
    except Unresolvable:
        raise ValueError(f"the schema refers to {schema['$ref']}, which is not in it") from None
    for inner in (*DRAFT7.subresources_of(schema), *schema.get("$defs", {}).values()):
        _require_known(inner, resolver)


def _type(validator: Validator, types: Any, value: Any, schema: Any) -> Iterator[ValidationError]:
    if not (value is None and schema.get("nullable")):
        yield from Draft7Validator.VALIDATORS["type"](validator, types, value, schema)


def _pattern(_: Validator, pattern: str, value: Any, schema: Any) -> Iterator[ValidationError]:
    if isinstance(value, str) and search(pattern, value, "u") is None:
        yield ValidationError(f"{value!r} does not match {pattern}")


def _format(_: Validator, name: str, value: Any, schema: Any) -> Iterator[ValidationError]:
    with suppress(ValueError):
        if not isinstance(value, str) or _FORMATS[name](value):
            return
    yield ValidationError(f"{value!r} is no {name}")
