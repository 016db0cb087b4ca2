"""Google's generateContent API."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from benchlock.core.message import Finish, Message, ToolResult, Usage
from benchlock.providers import decoding as read
from benchlock.providers.encoding import Json, put, spell, system_text, with_extras, without
from benchlock.providers.failures import decode_with
from benchlock.providers.urls import endpoint
from benchlock.providers.wire import Completion, Failure, Fault, Request

_FIELDS = {
    "max_tokens": "generationConfig.maxOutputTokens",
    "temperature": "generationConfig.temperature",
    "top_p": "generationConfig.topP",
    "seed": "generationConfig.seed",
    "stop": "generationConfig.stopSequences",
    "reasoning_effort": "generationConfig.thinkingConfig.thinkingLevel",
}
_BLOCKED = (
    "BLOCKLIST",
    "ESCALATION",
    "IMAGE_PROHIBITED_CONTENT",
    "IMAGE_RECITATION",
    "IMAGE_SAFETY",
    "LANGUAGE",
    "MODEL_ARMOR",
    "PROHIBITED_CONTENT",
    "RECITATION",
    "SAFETY",
    "SPII",
)
_MALFORMED = (
    "MALFORMED_FUNCTION_CALL",
    "MALFORMED_RESPONSE",
    "NO_IMAGE",
    "TOO_MANY_TOOL_CALLS",
    "UNEXPECTED_TOOL_CALL",
)
_FINISHES: Mapping[str | None, Finish] = {
    "STOP": Finish.STOP,
    "MAX_TOKENS": Finish.LENGTH,
    **dict.fromkeys(_BLOCKED, Finish.REFUSAL),
    **dict.fromkeys(_MALFORMED, Finish.BAD_OUTPUT),
}
_FAILED: Mapping[str | None, Fault] = {
    "MISSING_THOUGHT_SIGNATURE": Fault.BAD_REQUEST,
    "PUP_LIMITED_DISABLED": Fault.ACCESS,
}


class Gemini:
    default_base_url = "https://generativelanguage.googleapis.com/v1beta"

    def url(self, base_url: str, model: str) -> str:
        name = quote(model.removeprefix("models/"), safe="")
        return endpoint(base_url, f"models/{name}:generateContent")

    def headers(self, key: str | None) -> dict[str, str]:
        return {"x-goog-api-key": key} if key else {}

    def encode(self, request: Request) -> Json:
        generation = dict(request.generation)
        if "reasoning_effort" in generation:
            generation["reasoning_effort"] = str(generation["reasoning_effort"]).upper()
        body = {
            "contents": [_content(turn) for turn in request.messages if turn.role != "system"],
            **spell(generation, _FIELDS, "Gemini's API"),
        }
        if system := system_text(request.messages):
            body["systemInstruction"] = {"parts": [{"text": system}]}
        if request.schema is not None:
            put(body, "generationConfig.responseMimeType", "application/json")
            put(body, "generationConfig.responseJsonSchema", request.schema)
        if request.tools:
            declarations = [
                {"name": t.name, "description": t.description, "parametersJsonSchema": t.parameters}
                for t in request.tools
            ]
            body["tools"] = [{"functionDeclarations": declarations}]
        return with_extras(body, request.extra_body)

    def settings(self, body: Mapping[str, Any]) -> Json:
        return without(body, "contents", "systemInstruction", "tools")

    def decode(self, status: int, body: bytes) -> Completion | Failure:
        return decode_with(_completion, status, body)


def _content(turn: Message) -> Json:
    results = [{"functionResponse": _response(result)} for result in turn.parts_of(ToolResult)]
    parts = turn.native or results or [{"text": turn.text or ""}]
    return {"role": "model" if turn.role == "assistant" else "user", "parts": parts}


def _response(result: ToolResult) -> Json:
    outcome = {"error" if result.is_error else "output": result.content}
    call_id = {"id": result.call.id} if result.call.id else {}
    return {**call_id, "name": result.call.name, "response": outcome}


def _completion(reply: Json) -> Completion | Failure:
    candidate = read.first(reply.get("candidates"))
    reason = read.string(candidate.get("finishReason"))
    if reason in _FAILED:
        return Failure(_FAILED[reason], f"the reply's finish reason is {reason}")
    parts = read.mappings(read.mapping(candidate.get("content")).get("parts"))
    block = read.string(read.mapping(reply.get("promptFeedback")).get("blockReason"))
    if not (parts or reason or block):
        return Failure(Fault.BAD_REPLY, "the reply holds no candidate")

    stated = Finish.REFUSAL if block else _FINISHES.get(reason, Finish.OTHER)
    text = read.joined(part.get("text") for part in parts if not part.get("thought"))
    reasoning = read.joined((part.get("text") for part in parts if part.get("thought")), "\n\n")
    calls = tuple(
        read.tool_call(call.get("id"), call.get("name"), call.get("args", {}))
        for call in read.mappings([part.get("functionCall") for part in parts])
    )
    usage = read.mapping(reply.get("usageMetadata"))
    return Completion(
        read.turn(text, reasoning, calls, stated, _usage(usage), parts),
        refusal=(block or reason) if stated is Finish.REFUSAL else None,
        served_model=read.string(reply.get("modelVersion")),
        reported=read.strings(usage, "serviceTier"),
    )


def _usage(usage: Json) -> Usage:
    prompt = read.count(usage.get("promptTokenCount"))
    if prompt is not None:
        prompt += read.count(usage.get("toolUsePromptTokenCount")) or 0
    answer = read.count(usage.get("candidatesTokenCount"))
    thoughts = read.count(usage.get("thoughtsTokenCount"))
    total = read.count(usage.get("totalTokenCount"))
    output = None
    if answer is not None:
        output = answer + (thoughts or 0)
    elif prompt is not None and total is not None:
        # A count of zero is left out, and only the total tells that from unknown.
        output = read.count(total - prompt)
    return Usage(
        input_tokens=prompt,
        output_tokens=output,
        cached_tokens=read.count(usage.get("cachedContentTokenCount")),
        reasoning_tokens=thoughts,
    )
