"""Filling in a service's URL and body. A value is put in once, and never read as a template."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote

from benchlock.core.errors import BenchlockError

FORM = "application/x-www-form-urlencoded"
MISSING: Any = object()
PATH = re.compile(r"(?:[^.\[\]]+|\[-?\d{1,9}\])(?:\.[^.\[\]]+|\[-?\d{1,9}\])*")
"""A way into JSON, such as `choices[0].text` or `choices.0.text`."""

_PLACEHOLDER = re.compile(r"\{\{\s*([^{}]*?)\s*\}\}")
_NAME = re.compile(r"prompt|system|messages|conversation_id|inputs([.\[][^|]+)?")
_STEP = re.compile(r"[^.\[\]]+")
_URL_SYNTAX = "/?&=%:@,;+$!*'()"


def value_at(value: Any, path: str) -> Any:
    """MISSING where the path leads nowhere."""
    for step in _STEP.findall(path):
        if isinstance(value, list) and re.fullmatch(r"-?[0-9]{1,9}", step):
            value = value[int(step)] if -len(value) <= int(step) < len(value) else MISSING
        else:
            value = value.get(step, MISSING) if isinstance(value, Mapping) else MISSING
    return value


def names_in(template: Any) -> Iterator[str]:
    """What its placeholders name. ValueError for one that could not be filled in."""
    if isinstance(template, dict):
        if any("{{" in str(key) for key in template):
            raise ValueError("a placeholder may stand in a value, and not in a key")
        template = list(template.values())
    if isinstance(template, list):
        for each in template:
            yield from names_in(each)
    elif isinstance(template, str):
        if re.search(r"\{\{|\{%|\{(prompt|system|messages)\}", _PLACEHOLDER.sub("", template)):
            raise ValueError("write a placeholder as {{ prompt }}; there is no other syntax")
        for name in _PLACEHOLDER.findall(template):
            if not (_NAME.fullmatch(name) and PATH.fullmatch(name)):
                raise ValueError(
                    f"{{{{ {name} }}}} is none of prompt, system, messages, conversation_id and "
                    "inputs.NAME. Values are escaped for you, and there are no filters"
                )
            yield name


def split_url(url: str) -> tuple[str, str]:
    """The address, and the rest from the path's part or the parameter that is first filled in."""
    fixed, placeholder, _ = url.partition("{{")
    if not placeholder:
        return url, ""
    cut = max(map(fixed.rfind, "?&" if "?" in fixed else "/"))
    if cut <= fixed.find("://") + 2:
        raise ValueError("a placeholder may stand in the path or the query, and not in the host")
    return url[:cut], re.sub("^&", "?", url[cut:])


def joined_url(address: str, rest: str) -> str:
    (start, _, fixed), (path, _, query) = address.partition("?"), rest.partition("?")
    query = "&".join(filter(None, [fixed, query]))
    return (start.rstrip("/") + path if path else start) + (query and f"?{query}")


def filled_url(template: str, values: Mapping[str, Any]) -> str:
    pieces = _PLACEHOLDER.split(template)
    pieces[::2] = [quote(text, _URL_SYNTAX) for text in pieces[::2]]
    pieces[1::2] = [quote(as_text(_value(name, values)), "") for name in pieces[1::2]]
    url, shape = "".join(pieces), _PLACEHOLDER.sub("x", template)
    for part, meant in zip(
        *(each.partition("?")[0].split("/") for each in (url, shape)), strict=True
    ):
        # Servers read these as another path, however they are escaped.
        if part in ("", ".", "..") and part != meant:
            raise BenchlockError(
                f"{part!r} cannot be a part of the path in `url`: send it in the query or the body"
            )
    return url


def filled_body(template: Any, values: Mapping[str, Any]) -> Any:
    """A placeholder that is a whole value keeps its type. Keys are sorted: no order is frozen."""
    if isinstance(template, dict):
        return {key: filled_body(template[key], values) for key in sorted(template)}
    if isinstance(template, list):
        return [filled_body(each, values) for each in template]
    if not isinstance(template, str):
        return template
    if whole := _PLACEHOLDER.fullmatch(template):
        return _value(whole[1], values)
    return _PLACEHOLDER.sub(lambda found: as_text(_value(found[1], values)), template)


def content_type(headers: Mapping[str, str]) -> str:
    """The one that a model's file states, if any."""
    stated = (value for name, value in headers.items() if name.lower() == "content-type")
    return next(stated, "").partition(";")[0].strip().lower()


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _value(name: str, values: Mapping[str, Any]) -> Any:
    if (value := value_at(values, name)) is MISSING:
        raise BenchlockError(
            f"a case has no {{{{ {name} }}}} to send to the service: list its column under "
            "`inputs` in suite.yaml. A label is never sent"
        )
    return value
