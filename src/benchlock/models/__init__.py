"""The model APIs, as pure translations to and from `wire`.

Rescoring needs no more than this, so `connection` and `prices`, which load heavy libraries, are
imported only by those who use them.
"""

from collections.abc import Mapping

from benchlock.core.message import Finish
from benchlock.models.anthropic import Anthropic
from benchlock.models.chat import ChatCompletions
from benchlock.models.completions import Completions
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
CODECS: Mapping[str, Codec] = {**PROVIDERS, "python": Function(), "transformers": Transformers()}

__all__ = ["CODECS", "PROVIDERS", "Completion", "Failure", "Fault", "Finish", "Provider", "Request"]
