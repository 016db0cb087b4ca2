"""A local model's requests and replies, as they are recorded."""

from collections.abc import Mapping
from typing import Any

from benchlock.core.errors import BenchlockError
from benchlock.core.likelihood import Likelihood, likelihood_turn
from benchlock.core.message import Finish, Image, Usage
from benchlock.models import decoding as read
from benchlock.models.chat import ChatCompletions
from benchlock.models.encoding import Json, without
from benchlock.models.wire import Completion, Failure, Fault, Request

ANSWERED, FAILED = 200, 500
"""What a record holds in place of an HTTP status."""

_OPTIONS = ("chat_template_kwargs", "trust_remote_code", "use_safetensors")
_FAULTS = {each.value: each for each in (Fault.CONTEXT, Fault.BAD_REQUEST)}
_FINISHES: Mapping[str | None, Finish] = {
    each.value: each for each in (Finish.STOP, Finish.LENGTH, Finish.BAD_OUTPUT)
}


class Transformers:
    """A chat is spelt as for Chat Completions. Raw text is a `prompt`, and likelihoods `pairs`."""

    def encode(self, request: Request) -> Json:
        unsupported = {
            "a schema: give its condition or judge `constrained: false`": request.schema
            is not None,
            "images": any(each.parts_of(Image) for each in request.messages),
            "`reasoning_effort`; its template's own switches go in "
            "extra_body.chat_template_kwargs": "reasoning_effort" in request.generation,
            f"a key of `extra_body` other than {', '.join(_OPTIONS)}": bool(
                without(request.extra_body, *_OPTIONS)
            ),
        }
        for what in filter(unsupported.get, unsupported):
            raise BenchlockError(f"{request.model} runs in transformers, and cannot take {what}")
        if request.pairs:
            return {"model": request.model, "pairs": list(map(list, request.pairs))}
        body = ChatCompletions().encode(request)
        if request.is_raw:
            return without(body, "messages") | {"prompt": request.messages[0].text or ""}
        return body

    def settings(self, body: Mapping[str, Any]) -> Json:
        return without(body, "messages", "tools", "prompt", "pairs")

    def decode(self, status: int, body: bytes, version: int = 1) -> Completion | Failure:
        reply = read.mapping(read.parse(body))
        if status != ANSWERED:
            fault = _FAULTS.get(read.string(reply.get("fault")) or "", Fault.INFERENCE)
            return Failure(fault, read.string(reply.get("message")) or "the model failed")
        usage = Usage(read.count(reply.get("input_tokens")), read.count(reply.get("output_tokens")))
        reported = read.strings(reply, "device", "dtype", "transformers")
        if "likelihoods" in reply:
            try:
                found = [Likelihood(float(value), flag) for value, flag in reply["likelihoods"]]
            except (TypeError, ValueError, OverflowError):
                return Failure(Fault.BAD_REPLY, "the reply's likelihoods cannot be read")
            return Completion(likelihood_turn(found, usage), reported=reported)
        if not (finish := _FINISHES.get(read.string(reply.get("finish")))):
            return Failure(Fault.BAD_REPLY, "the reply does not say how it ended")
        calls = [
            read.tool_call(None, each.get("name"), each.get("arguments", {}))
            for each in read.mappings(reply.get("tool_calls"))
        ]
        message = read.turn(
            read.string(reply.get("text")), None, calls, finish, usage, None, version
        )
        return Completion(message, reported=reported)
