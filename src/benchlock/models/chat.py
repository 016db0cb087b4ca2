"""OpenAI's Chat Completions, and the gateways and local servers that speak it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import groupby
from typing import Any

from benchlock.core.errors import BenchlockError
from benchlock.core.message import Finish, Image, Message, ToolCall, ToolResult, Usage
from benchlock.models import decoding as read
from benchlock.models import encoding as write
from benchlock.models.encoding import Json, bearer, spell, with_extras, without
from benchlock.models.failures import explain
from benchlock.models.replies import after_output, decode_with, finish_of, stated_cost
from benchlock.models.streams import DONE, Joined, concat, error_in, latest
from benchlock.models.urls import endpoint
from benchlock.models.wire import Completion, Failure, Fault, Request

_TEXTS = ("refusal", "reasoning", "reasoning_content")
_WRAPPED = re.compile(r"(<reasoning>.*?</reasoning>)(.*)", re.DOTALL)
CAP_FIELDS = ("max_tokens", "max_completion_tokens")

_FIELDS = {name: name for name in ("temperature", "top_p", "seed", "stop", "reasoning_effort")}
# As DeepSeek, Mistral and Together spell it.
_CACHED = ("prompt_cache_hit_tokens", "num_cached_tokens", "cached_tokens")
_FINISHES_1: Mapping[str | None, Finish] = {
    "stop": Finish.STOP,
    "tool_calls": Finish.TOOL_CALLS,
    "function_call": Finish.TOOL_CALLS,
    "length": Finish.LENGTH,
    "content_filter": Finish.REFUSAL,
}


def join_chunks(events: list[Json], version: int) -> Joined:
    chunks = [event for event in events if event is not DONE]
    choices = [read.first(chunk.get("choices")) for chunk in chunks]
    message = _message([read.mapping(choice.get("delta")) for choice in choices], version)
    choice = without(latest(choices), "delta") | {"message": message}
    if logprobs := _flat([read.mapping(each.get("logprobs")).get("content") for each in choices]):
        choice["logprobs"] = {"content": logprobs}
    reply = without(latest(chunks), "error") | {"object": "chat.completion", "choices": [choice]}
    reason = choice.get("finish_reason")
    # OpenRouter may follow a cut-off answer with an error that says the same.
    if reason != "length":
        reply |= error_in(chunks)
    has_marker = len(chunks) < len(events)
    has_usage = bool(chunks and (chunks[-1].get("usage") or chunks[-1].get("x_groq")))
    # Each of the three signs of an end is left out by some server, so two will do. The marker alone
    # would not: a gateway sends it after the vendor's stream has broken off.
    if reason:
        ended = has_marker or has_usage or reason == "error"
    else:
        ended = has_marker and has_usage and not choices[-1]
    began = any(without(message, "role").values())
    return Joined(reply, began, ended or bool(choice.get("error")))


def _message(deltas: list[Json], version: int) -> Json:
    pieces = {
        name: [delta[name] for delta in deltas if delta.get(name)]
        for name in (*_TEXTS, "content", "tool_calls", "reasoning_details", "extra_content")
    }
    if version > 2:
        pieces["content"] = _reasoning_first(pieces["content"])
    fields = {
        **{name: concat(pieces[name]) for name in _TEXTS},
        "tool_calls": list(_tool_calls(_flat(pieces["tool_calls"]), version)),
        "reasoning_details": list(_details(_flat(pieces["reasoning_details"]))),
        "extra_content": latest(pieces["extra_content"]),
    }
    content = _content(pieces["content"]) or (None if fields["tool_calls"] else "")
    return {"role": "assistant", "content": content, **{n: v for n, v in fields.items() if v}}


def _flat(lists: list[Any]) -> list[Json]:
    return [item for each in lists for item in read.mappings(each)]


def _reasoning_first(pieces: list[Any]) -> list[Any]:
    """Bedrock wraps each chunk of reasoning in tags, and the last may come amid the answer."""
    if not (pieces and all(type(each) is str for each in pieces) and _WRAPPED.match(pieces[0])):
        return pieces
    split = [found.groups() if (found := _WRAPPED.match(each)) else ("", each) for each in pieces]
    return [thought for thought, _ in split] + [text for _, text in split]


def _content(pieces: list[Any]) -> str | list[Json]:
    """Mistral sends lists of parts while it reasons, and then plain text."""
    if all(type(piece) is str for piece in pieces):
        return concat(pieces)
    parts = _flat([[{"type": "text", "text": p}] if type(p) is str else p for p in pieces])
    text = concat(part.get("text") for part in parts if part.get("type", "text") == "text")
    thought = concat(each.get("text") for each in _flat([part.get("thinking") for part in parts]))
    if not thought:
        return text
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": thought}]}
    return [thinking, {"type": "text", "text": text}]


def _tool_calls(pieces: list[Json], version: int) -> Iterator[Json]:
    calls: list[list[Json]] = []
    by_index: dict[int | None, list[Json]] = {}
    for piece in pieces:
        index = read.count(piece.get("index"))
        if index not in by_index or _opens_another(by_index[index][0], piece):
            calls.append([])
            by_index[index] = calls[-1]
        by_index[index].append(piece)
    if version > 2:
        calls = [each for call in calls for each in _parted(call)]
    for call in calls:
        functions = [read.mapping(piece.get("function")) for piece in call]
        written = [each["arguments"] for each in functions if each.get("arguments") is not None]
        # A few servers send an object, whole.
        arguments = next((each for each in written if type(each) is not str), concat(written))
        function = latest(functions) | {"arguments": arguments}
        yield {"type": "function", **without(latest(call[::-1]), "index"), "function": function}


def _opens_another(opening: Json, piece: Json) -> bool:
    """Some servers give parallel calls one index, or none."""
    is_named = read.mapping(piece.get("function")).get("name")
    is_new = piece.get("id") and piece["id"] != opening.get("id")
    return bool(is_named and (is_new or not (piece.get("id") or "index" in piece)))


def _parted(pieces: list[Json]) -> list[list[Json]]:
    """The calls among pieces that share an index, where no id tells them apart.

    A name alone opens no call, since some servers repeat it in every piece.
    """
    calls: list[list[Json]] = [[]]
    name, heading = None, list[Json]()
    written = list[Any]()
    for piece in pieces:
        function = read.mapping(piece.get("function"))
        named, arguments = function.get("name"), function.get("arguments")
        may_open = bool(named and name and not piece.get("id"))
        is_renamed = may_open and named != name
        if may_open or heading:
            heading.append(piece)
            if not (is_renamed or arguments):
                continue  # The next arguments will tell.
            if is_renamed or (_opens_object(arguments) and _is_whole(written)):
                calls.append([])
                written = []
        calls[-1] += heading or [piece]
        written += [arguments] if arguments else []
        name, heading = named or name, []
    calls[-1] += heading
    return calls


def _opens_object(arguments: Any) -> bool:
    return type(arguments) is not str or arguments.lstrip().startswith("{")


def _is_whole(written: list[Any]) -> bool:
    if not written or type(written[-1]) is not str:
        return bool(written)
    return written[-1].rstrip()[-1:] in ("}", "") and (
        type(read.parse(concat(written).encode(errors="replace"))) is dict
    )


def _details(pieces: list[Json]) -> Iterator[Json]:
    """OpenRouter wants these back in one piece each, with the signature that came last."""
    for (kind, _), group in groupby(pieces, lambda piece: (piece.get("type"), piece.get("index"))):
        same, name = list(group), str(kind).removeprefix("reasoning.")
        if name in ("text", "summary"):
            yield latest(same) | {name: concat(piece.get(name) for piece in same)}
        else:
            yield from same


class ChatCompletions:
    default_base_url = "https://api.openai.com/v1"
    stream_fields: Mapping[str, Any] = {"stream": True, "stream_options": {"include_usage": True}}

    def url(self, base_url: str, model: str, stream: bool = False) -> str:
        return endpoint(base_url, "chat/completions")

    def headers(self, key: str | None) -> dict[str, str]:
        return bearer(key)

    def encode(self, request: Request) -> Json:
        # Servers ignore a field that they don't know, so a misspelt cap would be no cap.
        if request.cap_field not in CAP_FIELDS:
            raise BenchlockError(f"`cap_field` must be {' or '.join(CAP_FIELDS)}")
        fields = {**_FIELDS, "max_tokens": request.cap_field}
        body = {
            "model": request.model,
            "messages": list(_messages(request)),
            **spell(request.generation, fields, "Chat Completions"),
        }
        if request.schema is not None:
            schema = {"name": "answer", "schema": request.schema, "strict": True}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        if request.tools:
            functions = (
                {
                    "name": tool.name,
                    "description": tool.description,
                    "parameters": write.parameters(tool),
                }
                for tool in request.tools
            )
            body["tools"] = [{"type": "function", "function": function} for function in functions]
        return with_extras(body, request.extra_body)

    def settings(self, body: Mapping[str, Any]) -> Json:
        return without(body, "messages", "tools")

    def decode(self, status: int, body: bytes, version: int = 1) -> Completion | Failure:
        return decode_with(_completion, join_chunks, status, body, version)

    def join(self, events: list[Json], version: int) -> Joined:
        return join_chunks(events, version)


def _messages(request: Request) -> Iterator[Json]:
    for turn in write.without_blanks(request.messages, request.version):
        if turn.role != "tool":
            yield {"role": turn.role, **(turn.native or _written(turn))}
        for result in turn.parts_of(ToolResult):
            yield {"role": "tool", "tool_call_id": result.call.id or "", "content": result.content}


def _written(turn: Message) -> Json:
    content: Any = turn.text or ""
    if turn.parts_of(Image):
        content = write.blocks(turn, lambda text: {"type": "text", "text": text}, _image)
    if not turn.tool_calls:
        return {"content": content}
    return {"content": content or None, "tool_calls": list(map(_written_call, turn.tool_calls))}


def _image(image: Image) -> Json:
    return {"type": "image_url", "image_url": {"url": write.data_url(image)}}


def _written_call(call: ToolCall) -> Json:
    function = {"name": call.name, "arguments": call.arguments}
    return {"id": write.call_id(call), "type": "function", "function": function}


def _completion(reply: Json, version: int) -> Completion | Failure:
    choice = read.first(reply.get("choices"))
    reason = read.string(choice.get("finish_reason"))
    usage = usage_of(reply)
    if choice.get("error") or (version == 1 and reason in ("error", "abort")):
        return _interrupted(choice, usage, version)
    native_reason = read.string(choice.get("native_finish_reason"))
    stated = (
        finish_of(reason, native_reason) if version > 1 else _FINISHES_1.get(reason, Finish.OTHER)
    )
    if isinstance(stated, Failure):
        return stated
    message = read.mapping(choice.get("message"))
    if not message and stated not in (Finish.REFUSAL, Finish.BAD_OUTPUT):
        return Failure(Fault.BAD_REPLY, "the reply holds no message")

    content, refusal = message.get("content"), read.string(message.get("refusal"))
    if type(content) is list:
        parts = read.mappings(content)
        refusal = refusal or read.joined(part.get("refusal") for part in parts)
        content = read.joined(p.get("text") for p in parts if p.get("type", "text") == "text")
    elif content is not None and type(content) is not str:
        return Failure(Fault.BAD_REPLY, "the message's content is not text")
    reasoning = read.string(message.get("reasoning_content") or message.get("reasoning"))
    if version > 1:
        reasoning = reasoning or _reasoning_in_parts(message)
    stated = Finish.REFUSAL if refusal else stated
    calls = tuple(map(_tool_call, read.mappings(message.get("tool_calls"))))
    return Completion(
        read.turn(read.string(content), reasoning, calls, stated, usage, message or None, version),
        refusal=refusal,
        served_model=read.string(reply.get("model")),
        reported=read.strings(reply, "system_fingerprint", "service_tier", "provider"),
    )


def _reasoning_in_parts(message: Json) -> str | None:
    """Mistral puts it among the content, and some gateways in `reasoning_details` alone."""
    thoughts = [part.get("thinking") for part in read.mappings(message.get("content"))]
    pieces = [
        piece
        for each in (*thoughts, message.get("reasoning_details"))
        for piece in read.mappings(each)
    ]
    return read.joined(piece.get("text") or piece.get("summary") for piece in pieces)


def _interrupted(choice: Json, usage: Usage, version: int) -> Completion | Failure:
    outcome = explain(200, {"error": choice.get("error") or "generation was broken off"}, version)
    if isinstance(outcome, Failure):
        began = any(without(read.mapping(choice.get("message")), "role").values())
        return after_output(outcome, version) if began or version < 3 else outcome
    return replace(outcome, message=replace(outcome.message, usage=usage))


def _tool_call(call: Json) -> ToolCall:
    function = read.mapping(call.get("function"))
    return read.tool_call(call.get("id"), function.get("name"), function.get("arguments", ""))


def usage_of(reply: Json) -> Usage:
    usage = read.mapping(reply.get("usage") or read.mapping(reply.get("x_groq")).get("usage"))
    prompt = read.count(usage.get("prompt_tokens"))
    output = read.count(usage.get("completion_tokens"))
    if prompt is not None and output is not None:
        # Some servers count reasoning in the total alone, and bill it all the same.
        output = max(output, (read.count(usage.get("total_tokens")) or 0) - prompt)
    cache = read.mapping(usage.get("prompt_tokens_details"))
    details = read.mapping(usage.get("completion_tokens_details"))
    tools = read.mapping(usage.get("server_tool_use_details"))
    return Usage(
        input_tokens=prompt,
        output_tokens=output,
        cached_tokens=read.first_count(cache.get("cached_tokens"), *map(usage.get, _CACHED)),
        cache_write_tokens=read.count(cache.get("cache_write_tokens")),
        reasoning_tokens=read.count(details.get("reasoning_tokens")),
        cost_usd=stated_cost(usage),
        web_searches=read.count(tools.get("web_search_requests")),
        service_tier=read.service_tier(reply.get("service_tier")),
    )
