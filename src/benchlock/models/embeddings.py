"""The APIs for embeddings, which only an application calls."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from benchlock.core.message import Finish, Message, Usage
from benchlock.models import decoding as read
from benchlock.models.chat import ChatCompletions
from benchlock.models.encoding import Json
from benchlock.models.gemini import Gemini
from benchlock.models.replies import decode_with, stated_cost
from benchlock.models.urls import endpoint
from benchlock.models.wire import Completion, Failure, Fault, Request


class Embeddings(ChatCompletions):
    def url(self, base_url: str, model: str, stream: bool = False) -> str:
        return endpoint(base_url, "embeddings")

    def encode(self, request: Request) -> dict[str, Any]:
        return {"model": request.model}

    def settings(self, body: Mapping[str, Any]) -> dict[str, Any]:
        return dict(body)

    def decode(self, status: int, body: bytes, version: int = 1) -> Completion | Failure:
        return decode_with(_vectors, self.join, status, body, version)


class GeminiEmbeddings(Gemini):
    def url(self, base_url: str, model: str, stream: bool = False) -> str:
        name = quote(model.removeprefix("models/"), safe="")
        return endpoint(base_url, f"models/{name}:batchEmbedContents")

    def encode(self, request: Request) -> dict[str, Any]:
        return {}

    def settings(self, body: Mapping[str, Any]) -> dict[str, Any]:
        return {}

    def decode(self, status: int, body: bytes, version: int = 1) -> Completion | Failure:
        return decode_with(_vectors, self.join, status, body, version)


def _vectors(reply: Json, version: int) -> Completion | Failure:
    if not read.mappings(reply.get("data") or reply.get("embeddings")):
        return Failure(Fault.BAD_REPLY, "the reply holds no embedding")
    counts = read.mapping(reply.get("usage") or reply.get("usageMetadata"))
    tokens = read.count(counts.get("prompt_tokens") or counts.get("promptTokenCount"))
    usage = Usage(tokens, 0, cost_usd=stated_cost(counts))
    said = Message("assistant", (), Finish.STOP, usage)
    return Completion(said, served_model=read.string(reply.get("model")))
