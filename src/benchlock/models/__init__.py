"""The model APIs, as pure translations to and from `wire`.

Rescoring needs no more than this, so `connection` and `prices`, which load heavy libraries, are
imported only by those who use them.
"""

from collections.abc import Mapping

from benchlock.core.message import Finish
from benchlock.models.anthropic import Anthropic
from benchlock.models.chat import ChatCompletions
from benchlock.models.completions import Completions
from benchlock.models.embeddings import Embeddings, GeminiEmbeddings
from benchlock.models.function import Function
from benchlock.models.gemini import Gemini
from benchlock.models.local.codec import Transformers
from benchlock.models.responses import Responses
from benchlock.models.wire import Codec, Completion, Failure, Fault, Provider, Request

PROVIDERS: Mapping[str, Provider] = {
    "openai": ChatCompletions(),
    "openai-responses": Responses(),
    "openai-completions": Completions(),
    "anthropic": Anthropic(),
    "gemini": Gemini(),
}
EMBEDDINGS: Mapping[str, Provider] = {
    "openai-embeddings": Embeddings(),
    "gemini-embeddings": GeminiEmbeddings(),
}
APIS = {**PROVIDERS, **EMBEDDINGS}
CODECS: Mapping[str, Codec] = {**APIS, "python": Function(), "transformers": Transformers()}
OTHER_APIS: Mapping[str, tuple[str, ...]] = {
    "openai": ("openai-responses", "openai-embeddings"),
    "openai-responses": ("openai", "openai-embeddings"),
    "gemini": ("gemini-embeddings",),
}
"""By provider, what else an application may call at the same address."""

__all__ = ["CODECS", "PROVIDERS", "Completion", "Failure", "Fault", "Finish", "Provider", "Request"]
