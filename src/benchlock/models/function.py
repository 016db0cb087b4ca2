"""A user's own function as a model. Its arguments and its result are recorded as JSON."""

import json
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from benchlock.core.errors import BenchlockError
from benchlock.core.message import Finish, Image, Message, Text, Usage
from benchlock.models.decoding import mapping, string, turn
from benchlock.models.wire import Completion, Failure, Fault, Request

RETURNED, FAILED, UNSUITED = 200, 500, 400
"""What a record holds in place of an HTTP status."""

_Tokens = Annotated[int, Field(ge=0, lt=10**12)]


class _Result(BaseModel):
    model_config = ConfigDict(extra="allow", strict=True, defer_build=True)

    text: str
    cost_usd: Annotated[float, Field(ge=0, le=10**6)] | None = None
    input_tokens: _Tokens | None = None
    output_tokens: _Tokens | None = None


class Function:
    def encode(self, request: Request) -> dict[str, Any]:
        """An application has its own settings, so `generation` is not passed to it."""
        unsupported = {
            "tools": bool(request.tools),
            "a schema (`constrained`)": request.schema is not None,
            "images": any(each.parts_of(Image) for each in request.messages),
        }
        for what in filter(unsupported.get, unsupported):
            raise BenchlockError(f"{request.model} is a function, which cannot be given {what}")
        messages = [{"role": each.role, "content": each.text or ""} for each in request.messages]
        return {"model": request.model, "messages": messages, "arguments": dict(request.extra_body)}

    def settings(self, body: Mapping[str, Any]) -> dict[str, Any]:
        return {"model": body["model"], **body["arguments"]}

    def decode(self, status: int, body: bytes, version: int = 1) -> Completion | Failure:
        if status != RETURNED:
            message = body.decode(errors="replace").strip().rpartition("\n")[2][:400]
            if status == UNSUITED:
                return Failure(Fault.BAD_REQUEST, message, names_setting=True)
            return Failure(Fault.FUNCTION, message)
        try:
            returned = json.loads(body)
            result = _Result.model_validate(
                {"text": returned} if isinstance(returned, str) else returned
            )
        except (ValidationError, ValueError, RecursionError):
            return Failure(
                Fault.FUNCTION,
                "the function must return text, or a dict with `text` and, as numbers, any of "
                "`cost_usd`, `input_tokens` and `output_tokens`",
            )
        usage = Usage(result.input_tokens, result.output_tokens, cost_usd=result.cost_usd)
        text = string(result.text) or ""
        metadata = mapping(mapping(returned).get("metadata"))
        if version > 2:
            return Completion(
                turn(text, None, (), Finish.STOP, usage, None, version), metadata=metadata
            )
        return Completion(
            Message("assistant", (Text(text),), Finish.STOP, usage), metadata=metadata
        )
