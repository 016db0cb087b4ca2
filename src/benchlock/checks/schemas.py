"""JSON Schema, with integers kept apart from floats and nothing fetched."""

import json
from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jsonschema.protocols import Validator


def check_schema(schema: Mapping[str, Any]) -> None:
    """Raise ValueError unless `schema` is a JSON Schema."""
    _validator(json.dumps(schema))


def schema_violation(value: Any, schema: Mapping[str, Any]) -> str | None:
    """The first way in which `value` breaks `schema`, if there is one."""
    from referencing.exceptions import Unresolvable

    try:
        error = next(_validator(json.dumps(schema)).iter_errors(value), None)
    except Unresolvable as unresolvable:
        raise ValueError(f"the schema refers to {unresolvable.ref}, which is not in it") from None
    return None if error is None else f"{error.json_path}: {error.message}"


@cache
def _validator(schema_text: str) -> "Validator":
    from jsonschema import Draft202012Validator, SchemaError, validators
    from referencing import Registry

    schema = json.loads(schema_text)
    draft = validators.validator_for(schema, default=Draft202012Validator)
    try:
        draft.check_schema(schema)
    except SchemaError as error:
        raise ValueError(f"not a JSON Schema at {error.json_path}: {error.message}") from None
    # Left in, a "$ref" to the root would switch back to that draft's lenient integers.
    schema.pop("$schema", None)
    types = draft.TYPE_CHECKER.redefine("integer", lambda _, value: type(value) is int)
    strict = validators.extend(draft, type_checker=types)  # type: ignore[no-untyped-call]
    # The default registry downloads whatever a "$ref" names.
    validator: Validator = strict(schema, registry=Registry())
    return validator
