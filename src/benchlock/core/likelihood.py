"""How likely a model finds a text, and the raw text that a base model is sent."""

import json
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from benchlock.core.errors import BenchlockError
from benchlock.core.message import Finish, Image, Message, Text, Usage

_NO_USAGE = Usage()


class Pair(NamedTuple):
    context: str
    text: str

    def at_seam(self) -> "Pair":
        """With the context's closing whitespace moved to the text, whose first token holds it."""
        context = self.context.rstrip()
        return Pair(context, self.context[len(context) :] + self.text)


class Likelihood(NamedTuple):
    logprob: float
    """The natural logarithm, summed over the text's tokens."""
    is_greedy: bool
    """Whether each of them was the likeliest token in its place."""


class Likelihoods(Text):
    """A reply's text that was worked out, so the model wrote no token of it."""

    __slots__ = ()


def likelihood_turn(found: Iterable[Likelihood], usage: Usage = _NO_USAGE) -> Message:
    """The reply to some pairs. Its text is the JSON `[[logprob, is_greedy], ...]`."""
    text = json.dumps([[float(logprob), bool(is_greedy)] for logprob, is_greedy in found])
    return Message("assistant", (Likelihoods(text),), Finish.STOP, usage)


def likelihoods_in(text: str | None) -> list[Likelihood]:
    """From a trial's text. ValueError if it is anything else."""
    try:
        return [Likelihood(float(value), bool(flag)) for value, flag in json.loads(text or "")]
    except (TypeError, ValueError, RecursionError):
        raise ValueError("it is not a list of likelihoods") from None


def spaced(prompt: str, answer: str) -> str:
    """The answer as it follows the prompt in raw text."""
    return answer if prompt[-1:].isspace() or answer[:1].isspace() else f" {answer}"


def raw_text(messages: Sequence[Message]) -> str:
    """Each answer follows its prompt after a space, and a blank line parts all the rest."""
    text = ""
    for message in messages:
        images = message.parts_of(Image)
        if message.role == "tool" or message.tool_calls or images:
            raise BenchlockError("raw text cannot hold images or tool calls: use a chat model")
        said = message.text or ""
        text += spaced(text, said) if message.role == "assistant" else "\n\n" * bool(text) + said
    return text
