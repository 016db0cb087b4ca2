"""What is checked in the file of a deployed service (`provider: http`)."""

import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import parse_qsl

from benchlock.models.service.templates import FORM, PATH, content_type, names_in, split_url

KEYS = ("url", "method", "body", "answer", "metadata")

_OF_MODELS = ("extra_body", "stream")
_SECRET = re.compile(r"(api|access|auth).?(key|token)|authorization|token|secret|password", re.I)
# In a query these are keys too, as Google's and Azure's are.
_SECRET_IN_QUERY = ("key", "code", "sig")


def with_address(model: dict[str, Any]) -> dict[str, Any]:
    """With the fixed start of `url` as `base_url`, which no plan holds."""
    url, has_address = model.get("url") or "", model.get("base_url") or model.get("base_url_env")
    if not isinstance(url, str) or not (url or has_address):
        raise ValueError("`provider: http` needs a `url`")
    if "#" in url:
        raise ValueError("what follows a # in `url` is never sent: remove it, or write %23")
    if has_address and url[:1] not in ("", "/", "?"):
        raise ValueError(
            "give one address: beside `base_url` or `base_url_env`, `url` is what follows it, "
            "such as /ask"
        )
    if not (has_address or url.lower().startswith(("http://", "https://"))):
        raise ValueError("give a `url` that starts with http:// or https://")
    for name, value in parse_qsl(url.partition("?")[2]):
        _refuse_secret(name, value, name.lower() in _SECRET_IN_QUERY)
    address, rest = (model.get("base_url"), url) if has_address else split_url(url)
    return {"name": "service", **model, "base_url": address, "url": rest or None}


def check_service(model: Mapping[str, Any]) -> None:
    for key in filter(model.get, _OF_MODELS):
        raise ValueError(f"`provider: http` takes no `{key}`: it is sent only its `url` and `body`")
    body, kind = model["body"], content_type(model["headers"])
    if set(names_in([model["url"], body])) <= {"system", "conversation_id"}:
        raise ValueError("every case would be sent the same: put {{ prompt }} in `url` or `body`")
    if isinstance(body, str):
        # Nothing is escaped in a text, so a prompt could break out of any syntax there.
        if re.match(r"""\s*(\{\s*["']|\[\s*["{])""", body) or kind not in ("", "text/plain"):
            raise ValueError("write `body` as a mapping, so that what is put in can be escaped")
    elif kind and not kind.endswith("json") and not (kind == FORM and isinstance(body, dict)):
        raise ValueError(f"`body` can be sent as JSON or, if it is a mapping, as {FORM}")
    if model["method"] == "GET" and body is not None:
        raise ValueError("a GET has no `body`: put the placeholders in `url`")
    for name, value in _fields(body):
        _refuse_secret(name, value)
    for path in (model["answer"], *model["metadata"].values()):
        if path is not None and not PATH.fullmatch(path):
            raise ValueError(f"{path!r} is not a path into JSON, such as choices[0].text")


def _fields(value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict | list):
        for name, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield str(name), inner
            yield from _fields(inner)


def _refuse_secret(name: str, value: Any, is_known: bool = False) -> None:
    """`url` and `body` are copied into params.yaml, the plan and each record."""
    if (is_known or _SECRET.fullmatch(name)) and isinstance(value, str) and "{{" not in value:
        raise ValueError(
            f"{name}: a secret belongs in the environment: use `api_key_env` or `headers_env`, "
            "or put the address in the variable that `base_url_env` names"
        )
