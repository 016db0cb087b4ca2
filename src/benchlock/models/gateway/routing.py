"""Which API a request speaks, which model it asks for, and what an application may send one."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

from benchlock.models.decoding import mapping, mappings, parse
from benchlock.models.encoding import Json, without
from benchlock.models.gateway.rules import FORMATS, RefusedError, Rules

_PATHS = {
    **{api: each.path for api, each in FORMATS.items()},
    "openai-embeddings": r".*/embeddings",
    "gemini-embeddings": r".*/models/.+:batchEmbedContents",
}
_CAPS = {"max_tokens", "max_completion_tokens", "max_output_tokens", "maxOutputTokens"}
# An application may set these too, as they add nothing to the cost.
_OWN_FIELDS = (
    "temperature top_p top_k min_p logprobs top_logprobs logit_bias repetition_penalty "
    "chat_template_kwargs presencePenalty frequencyPenalty responseLogprobs"
)
# These change no reply, and would keep a call from being reused.
_DROPPED = {"model", "stream", "stream_options", "user", "safety_identifier", "metadata", "store"}
_USUAL = {"n": 1, "candidateCount": 1, "service_tier": "auto"}


def api_of(path: str) -> str | None:
    return next((api for api, pattern in _PATHS.items() if re.fullmatch(pattern, path)), None)


def model_asked(path: str, body: Json) -> str:
    """The model that a request names: in its path for Gemini, and otherwise in its body."""
    in_path = re.fullmatch(r".*?/models/(.+):\w+", path)
    return unquote(in_path[1]) if in_path else str(body.get("model") or "")


def wants_stream(path: str, body: Json) -> bool:
    return body.get("stream") is True or path.endswith(":streamGenerateContent")


class OwnRules(Rules):
    """A used model takes its caller's own settings, wherever its file states none."""

    def __init__(self, api: str, frozen: Json, left_out: Iterable[str]) -> None:
        usual = FORMATS[api]
        within = {name: f"{fields} {_OWN_FIELDS}" for name, fields in usual.within.items()}
        own = replace(usual, fields=f"{usual.fields} {_OWN_FIELDS}", within=within, thinking="")
        super().__init__(api, frozen, left_out, own=own)

    def apply(self, asked: Json) -> Json:
        """What would change the reply is refused, and never dropped in silence."""
        body, form = super().apply(asked), self.format
        config = mapping(asked.get("generationConfig"))
        known = {*body, *_CAPS, *_DROPPED, "tools", *form.fields.split()}
        known.update(form.within.get("generationConfig", "").split())
        for name, value in (asked | config).items():
            if name not in known and value not in (None, _USUAL.get(name)):
                raise RefusedError(
                    f"`{name:.40}` is not forwarded: leave it out, or put it in `extra_body` "
                    "in the file of the model"
                )
        if len(body.get("tools", ())) < len(mappings(asked.get("tools"))):
            raise RefusedError("a tool that the provider runs has no bounded cost: leave it out")
        return _within_own_cap(body, asked)

    def allows(self, sent: Json) -> bool:
        """Whether `apply` could have given this body."""
        body = super().apply(sent)
        return sent in (body, _within_own_cap(body, sent))


def embedding_body(path: str, asked: Json, model: str) -> Json:
    if path.endswith("/embeddings"):
        if not asked.get("input"):
            raise RefusedError("the request has no `input`")
        kept = ("input", "encoding_format", "dimensions", "input_type")
        return {"model": model, **{name: asked[name] for name in kept if name in asked}}
    name = f"models/{model.removeprefix('models/')}"
    requests = mappings(asked.get("requests"))
    parts = (
        part for each in requests for part in mappings(mapping(each.get("content")).get("parts"))
    )
    if any(without(part, "text") for part in parts):
        raise RefusedError("only text is forwarded to be embedded")
    return {"requests": [each | {"model": name} for each in requests]}


def without_usage(lines: bytes) -> bytes:
    """A chat's stream less its chunk of counts, on which `chunk.choices[0]` would fail."""

    def is_counts(line: bytes) -> bool:
        with suppress(KeyError):
            return bool(b'"usage"' in line and mapping(parse(line[5:]))["choices"] == [])
        return False

    return b"".join(line for line in lines.splitlines(keepends=True) if not is_counts(line))


def _within_own_cap(body: Json, asked: Json) -> Json:
    """A caller may ask for fewer output tokens than the model's file allows."""
    settings = asked | mapping(asked.get("generationConfig"))
    caps = (value for name, value in settings.items() if name in _CAPS)
    cap = min((each for each in caps if type(each) is int and each > 0), default=None)
    return _capped(body, cap) if cap else body


def _capped(body: Mapping[str, Any], cap: int) -> Json:
    lowered = {name: min(body[name], cap) for name in _CAPS & body.keys()}
    if config := body.get("generationConfig"):
        lowered["generationConfig"] = _capped(config, cap)
    return {**body, **lowered}
