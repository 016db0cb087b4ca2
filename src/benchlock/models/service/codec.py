"""A service's requests and replies. A request is recorded as its `method`, `url` and `body`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from benchlock.core.errors import BenchlockError
from benchlock.core.message import Finish, Image, Usage
from benchlock.models.decoding import mapping, parse, string, turn
from benchlock.models.failures import explain, explain_status, quote
from benchlock.models.service.templates import (
    MISSING,
    as_text,
    filled_body,
    filled_url,
    names_in,
    value_at,
)
from benchlock.models.wire import Completion, Failure, Fault, Request

_PAGE = re.compile(
    rb"\s*(<\?xml[^>]*>\s*|<!--.{0,999}?-->\s*){0,8}<(!doctype html|html|head|body)\b", re.I | re.S
)
_EVENTS = re.compile(rb"\s*((event|id|retry|):.*\n\s*){0,8}data:.*\n\r?\n")
_KINDS = {dict: "an object", list: "a list", bool: "true or false", type(None): "null"}
# The table of failures suggests settings that only a model's API has.
_REMEDY = re.compile(r" \((set|change|simplify) [^()]*\)$")


@dataclass(frozen=True)
class Service:
    method: str | None
    path: str | None
    """With the query: what follows the address. The address is no part of a plan or a record."""
    body: Any
    answer: str | None
    metadata: Mapping[str, str]
    """Paths to what assertions may check beside the answer, by name."""

    def encode(self, request: Request) -> dict[str, Any]:
        """A service has its own settings, so `generation` is not passed to it."""
        self._refuse_dropped(request)
        said = request.messages
        values = {
            "prompt": said[-1].text or "",
            "system": "\n\n".join(each.text or "" for each in said if each.role == "system"),
            "messages": [{"role": each.role, "content": each.text or ""} for each in said],
            "inputs": request.inputs,
            "conversation_id": request.conversation_id,
        }
        url, body = filled_url(self.path or "", values), filled_body(self.body, values)
        is_text = isinstance(self.body, str)
        return self.settings({}) | {"url": url, "body": as_text(body) if is_text else body}

    def settings(self, body: Mapping[str, Any]) -> dict[str, Any]:
        method = self.method or ("GET" if self.body is None else "POST")
        return {"method": method, "url": self.path or "", "body": self.body}

    def decode(self, status: int, body: bytes, version: int = 1) -> Completion | Failure:
        if 300 <= status < 400:
            redirect = f"HTTP {status}, a redirect, which is never followed: correct `url`"
            return Failure(Fault.BAD_REQUEST, redirect, names_setting=True)
        if status >= 400:
            return _for_service(explain_status(status, body, version))
        body = body.removeprefix(b"\xef\xbb\xbf")
        if status == 202 or not body:
            return _no_answer(f"HTTP {status} came with no answer")
        if _PAGE.match(body):
            return _no_answer(f"HTTP {status} came with an HTML page, such as one for signing in")
        if _EVENTS.match(body):
            return _no_answer("the reply is a stream of events: ask the service for a whole one")
        try:
            text = body.decode()
        except UnicodeDecodeError:
            return _no_answer("the reply is not text in UTF-8")
        reply = parse(body) if self.answer or self.metadata else None
        if self.answer and not isinstance(text := value_at(reply, self.answer), str):
            if mapping(reply).get("error"):
                return _for_service(explain(status, mapping(reply), version))
            return _no_answer(_not_text(reply, self.answer, text))
        found = {name: value_at(reply, path) for name, path in sorted(self.metadata.items())}
        return Completion(
            turn(string(text) or "", None, (), Finish.STOP, Usage(), None, version),
            metadata={name: value for name, value in found.items() if value is not MISSING},
        )

    def url(self, base_url: str, model: str, stream: bool = False) -> str:
        return base_url

    def headers(self, key: str | None) -> dict[str, str]:
        usual = {"Accept": "application/json, text/plain, */*"}
        if isinstance(self.body, str):
            usual["Content-Type"] = "text/plain; charset=utf-8"
        return usual | ({"Authorization": f"Bearer {key}"} if key else {})

    @cached_property
    def _names(self) -> set[str]:
        return set(names_in([self.path, self.body]))

    def _refuse_dropped(self, request: Request) -> None:
        said, names = request.messages, self._names
        unsupported = {
            "tools": request.tools or any(each.role == "tool" or each.tool_calls for each in said),
            "a schema (`constrained`)": request.schema is not None,
            "images": any(each.parts_of(Image) for each in said),
        }
        for what in filter(unsupported.get, unsupported):
            raise BenchlockError(f"a service (`provider: http`) cannot be given {what}")
        if "messages" in names:
            return
        earlier = [each for each in said[:-1] if each.role != "system"]
        # It can remember only the turns that it answered itself, and only those have a `finish`.
        is_own = all(each.finish for each in earlier[1::2]) and len(earlier) % 2 == 0
        if earlier and not is_own:
            dropped = "examples and earlier turns: add {{ messages }}"
        elif earlier and "conversation_id" not in names:
            dropped = "earlier turns: add {{ messages }}, or {{ conversation_id }} if it keeps them"
        elif earlier and "prompt" not in names:
            dropped = "follow-ups: add {{ prompt }}"
        elif said[0].role == "system" and "system" not in names:
            dropped = "the system prompt: add {{ system }} or {{ messages }}"
        else:
            return
        raise BenchlockError(f"the service's `url` and `body` would drop {dropped}")


def _no_answer(why: str) -> Failure:
    return Failure(Fault.BAD_REPLY, why)


def _not_text(reply: Any, path: str, found: Any) -> str:
    if found is not MISSING:
        return f"the reply has {_KINDS.get(type(found), 'a number')} at {path} (`answer`), not text"
    if reply is None:
        return f"the reply is not JSON, so it has no {path} (`answer`)"
    keys = quote(", ".join(mapping(reply)))
    return f"the reply has no {path} (`answer`)" + (keys and f"; its keys are {keys}")


def _for_service(outcome: Completion | Failure) -> Completion | Failure:
    if isinstance(outcome, Completion):
        return outcome
    # A 404, for one: the service may lack only what this case names, so other cases decide.
    fault = Fault.BAD_REQUEST if outcome.fault is Fault.NO_MODEL else outcome.fault
    message = _REMEDY.sub("", outcome.message)
    return replace(outcome, fault=fault, message=message, names_setting=False)
