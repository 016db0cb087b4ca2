"""The vendors' batch APIs. A batch holds the very bodies that direct calls would send."""

from collections.abc import Callable, Mapping
from functools import partial

from benchlock.providers.batches.anthropic import AnthropicBatches
from benchlock.providers.batches.client import Client
from benchlock.providers.batches.openai import OpenAiBatches
from benchlock.providers.batches.wire import BatchApi

BATCH_APIS: Mapping[str, Callable[[Client], BatchApi]] = {
    "openai": partial(OpenAiBatches, path="/v1/chat/completions"),
    "openai-responses": partial(OpenAiBatches, path="/v1/responses"),
    "anthropic": AnthropicBatches,
}
