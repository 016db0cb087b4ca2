"""OpenAI's older Completions API, as vLLM and SGLang serve it: raw text, and likelihoods.

Likelihoods come from prompts that the server echoes with each token's log-probability. A context
is sent alone as well, since its count of tokens tells where the text after it begins.
"""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from benchlock.core.errors import BenchlockError
from benchlock.core.likelihood import Likelihood, Pair, likelihood_turn, raw_text
from benchlock.core.message import Usage
from benchlock.models import decoding as read
from benchlock.models.chat import ChatCompletions, usage_of
from benchlock.models.encoding import Json, spell, with_extras, without
from benchlock.models.replies import decode_with, finish_of
from benchlock.models.streams import DONE, Joined, concat, error_in, latest
from benchlock.models.urls import endpoint
from benchlock.models.wire import Completion, Failure, Fault, Request

_FIELDS = {name: name for name in ("max_tokens", "temperature", "top_p", "seed", "stop")}
# SGLang refuses to write no token, and with `logprobs: 0` it skips the prompt's.
_ECHO = {"max_tokens": 1, "temperature": 0, "echo": True, "logprobs": 1}
_MINUS_INFINITY = -9999
_ROUNDING = 0.01
# So many of a context's last tokens may be spelt otherwise once more text follows.
_SEAM_TOKENS = 4
_LETTER = re.compile(r"[a-z0-9]")
_CUT = "the server cut a prompt short"
_LATE = "so the log-probabilities are not those of their tokens, as when each is one position late"


class _UnusableError(Exception):
    """The server answered, and its log-probabilities must not become a score."""


class _Echo(NamedTuple):
    """One prompt's tokens, and then the one that was generated."""

    tokens: list[str]
    values: list[float]
    best: list[Json]
    """For each place, the likeliest tokens with their values."""


class Completions(ChatCompletions):
    def url(self, base_url: str, model: str, stream: bool = False) -> str:
        return endpoint(base_url, "completions")

    def encode(self, request: Request) -> Json:
        if request.tools or request.schema is not None:
            raise BenchlockError(
                f"{request.model} takes raw text, and cannot be given tools or a schema "
                "(`constrained`): use `provider: openai`"
            )
        if request.pairs:
            fields = {"prompt": _prompts(request.pairs), **_ECHO}
        else:
            settings = spell(request.generation, _FIELDS, "Completions")
            answers = [each.text or "" for each in request.messages if each.role == "assistant"]
            if answers and not any("\n\n" in each for each in answers):
                # A base model would go on to make up the next example.
                settings.setdefault("stop", ["\n\n"])
            fields = {"prompt": raw_text(request.messages), **settings}
        return with_extras({"model": request.model, **fields}, request.extra_body)

    def settings(self, body: Mapping[str, Any]) -> Json:
        return without(body, "prompt")

    def decode(self, status: int, body: bytes, version: int = 1) -> Completion | Failure:
        return decode_with(_completion, self.join, status, body, version)

    def join(self, events: list[Json], version: int) -> Joined:
        chunks = [event for event in events if event is not DONE]
        choices = [read.first(chunk.get("choices")) for chunk in chunks]
        choice = latest(choices) | {"text": concat(each.get("text") for each in choices)}
        reply = latest(chunks) | {"choices": [choice]} | error_in(chunks)
        is_closed = len(chunks) < len(events) or reply.get("usage")
        return Joined(reply, bool(choice["text"]), bool(choice.get("finish_reason") and is_closed))

    def mismatch(self, request: bytes, reply: bytes) -> Failure | None:
        """Why a reply that reads well does not echo the prompts of this request."""
        prompts = read.mapping(read.parse(request)).get("prompt")
        if type(prompts) is not list:
            return None
        try:
            echoes = _echoes(read.mapping(read.parse(reply)))
            if len(echoes) != len(prompts):
                raise _UnusableError(f"the server answered {len(echoes)} of {len(prompts)} prompts")
            for prompt, echo in zip(prompts, echoes, strict=True):
                # Tokens spell spaces and other scripts in their own ways, and may add markers.
                echoed = iter("".join(echo.tokens[:-1]).lower())
                if not all(letter in echoed for letter in _LETTER.findall(prompt.lower())):
                    raise _UnusableError(f"{_CUT}: its tokens do not spell all that was sent")
        except _UnusableError as error:
            return Failure(Fault.NO_LIKELIHOODS, str(error))
        return None


def _prompts(pairs: Sequence[Pair]) -> list[str]:
    """An odd number are one context and its whole texts. An even number alternate the two.

    So the reply can be read without its request.
    """
    contexts = [pair.at_seam().context for pair in pairs]
    wholes = [context + text for context, text in pairs]
    if not all(contexts):
        raise BenchlockError(
            "a likelihood with no context needs the model's tokenizer: use `provider: transformers`"
        )
    if len(set(contexts)) == 1 and len(pairs) % 2 == 0:
        return [contexts[0], *wholes]
    return [prompt for both in zip(contexts, wholes, strict=True) for prompt in both]


def _completion(reply: Json, version: int) -> Completion | Failure:
    choices, usage = read.mappings(reply.get("choices")), usage_of(reply)
    finishes = [finish_of(read.string(each.get("finish_reason"))) for each in choices]
    if broken := next((each for each in finishes if isinstance(each, Failure)), None):
        return broken
    if len(choices) > 1:
        try:
            message = likelihood_turn(_likelihoods(_echoes(reply), usage), usage)
        except _UnusableError as error:
            return Failure(Fault.NO_LIKELIHOODS, str(error))
    elif choices and type(text := choices[0].get("text")) is str:
        [finish] = finishes
        assert not isinstance(finish, Failure)
        message = read.turn(read.string(text), None, (), finish, usage, None, version)
    else:
        return Failure(Fault.BAD_REPLY, "the reply holds no text")
    return Completion(
        message,
        served_model=read.string(reply.get("model")),
        reported=read.strings(reply, "system_fingerprint"),
    )


def _echoes(reply: Json) -> list[_Echo]:
    choices = read.mappings(reply.get("choices"))
    by_index = {read.count(each.get("index")): each for each in choices}
    if not choices or by_index.keys() != set(range(len(choices))):
        raise _UnusableError("the reply's choices are not numbered as its prompts were")
    return [_echo(read.mapping(by_index[index].get("logprobs"))) for index in range(len(choices))]


def _echo(logprobs: Json) -> _Echo:
    tokens, values, best = (
        each if type(each := logprobs.get(name)) is list else []
        for name in ("tokens", "token_logprobs", "top_logprobs")
    )
    if len(values) == 1 or logprobs.get("content"):
        raise _UnusableError("the server gave log-probabilities only for the generated token")
    # Nothing comes before the first token, so it has no value.
    if not values or not all(map(_is_number, values[1:])):
        raise _UnusableError("the prompt's log-probabilities are empty or null")
    best = list(map(read.mapping, best))
    has_best = all(each and all(map(_is_number, each.values())) for each in best[1:])
    if not (has_best and len(tokens) == len(values) == len(best)):
        raise _UnusableError("the log-probabilities lack their tokens or their top alternatives")
    return _Echo(list(map(str, tokens)), values, best)


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e30


def _likelihoods(echoes: list[_Echo], usage: Usage) -> list[Likelihood]:
    entries = sum(len(each.values) for each in echoes)
    if not usage.input_tokens:
        raise _UnusableError("the reply does not count its prompt tokens, so it cannot be checked")
    if entries == usage.input_tokens:
        raise _UnusableError(f"the generated token has no entry, {_LATE}")
    if entries != usage.input_tokens + len(echoes):
        raise _UnusableError(
            f"the server gave {entries - len(echoes)} log-probabilities for "
            f"{usage.input_tokens} prompt tokens"
        )
    if not any(value for each in echoes for value in each.values[1:-1]):
        raise _UnusableError("the prompt's log-probabilities are all zero")
    for echo in echoes:
        _require_aligned(echo)
    if len(echoes) % 2:
        return [_after(echoes[0], whole) for whole in echoes[1:]]
    return list(map(_after, echoes[::2], echoes[1::2]))


def _require_aligned(echo: _Echo) -> None:
    for value, best in zip(echo.values[1:], echo.best[1:], strict=True):
        if value > _ROUNDING:
            raise _UnusableError("a log-probability is above zero")
        if value > max(best.values()) + _ROUNDING:
            raise _UnusableError(f"a token's value is above its top alternative's, {_LATE}")
    # A server's penalty for repeating may pass over a token that the prompt holds.
    top, value = max(echo.best[-1].items(), key=lambda item: item[1])
    if echo.values[-1] < value - _ROUNDING and top not in echo.tokens:
        raise _UnusableError(f"the token generated at temperature 0 is not the likeliest, {_LATE}")


def _after(context: _Echo, whole: _Echo) -> Likelihood:
    """The text's tokens are those of the whole, after as many as the context has alone."""
    start = len(context.tokens) - 1
    values, best = whole.values[start:-1], whole.best[start:-1]
    pairs = zip(context.tokens[:-1], whole.tokens, strict=False)
    shared = next((place for place, (a, b) in enumerate(pairs) if a != b), start)
    if not values or shared < start - _SEAM_TOKENS:
        raise _UnusableError(f"{_CUT}, or a choice adds no token to its context")
    for alone, within in zip(context.values[1:shared], whole.values[1:shared], strict=True):
        # Sums at half precision differ this much with what else is in the batch.
        if not math.isclose(alone, within, rel_tol=0.2, abs_tol=1):
            raise _UnusableError(f"a context's values change with the text after it, {_LATE}")
    if min(values) <= _MINUS_INFINITY:
        raise _UnusableError(f"the server gave {_MINUS_INFINITY}, which stands for no value")
    is_greedy = all(value >= max(top.values()) for value, top in zip(values, best, strict=True))
    return Likelihood(math.fsum(values), is_greedy)
