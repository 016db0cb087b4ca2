"""The model APIs, as pure translations to and from `wire`.

Rescoring needs no more than this, so `connection` and `prices`, which load heavy libraries, are
imported only by those who use them.
"""

from collections.abc import Mapping

from benchlock.core.message import Finish
from benchlock.providers.anthropic import Anthropic
from benchlock.providers.chat import ChatCompletions
from benchlock.providers.function import Function
from benchlock.providers.gemini import Gemini
from benchlock.providers.responses import Responses
from benchlock.providers.wire import Codec, Completion, Failure, Fault, Provider, Request

PROVIDERS: Mapping[str, Provider] = {
    "openai": ChatCompletions(),
    "openai-responses": Responses(),
    "anthropic": Anthropic(),
    "gemini": Gemini(),
}
CODECS: Mapping[str, Codec] = {**PROVIDERS, "python": Function()}

__all__ = ["CODECS", "PROVIDERS", "Completion", "Failure", "Fault", "Finish", "Provider", "Request"]
