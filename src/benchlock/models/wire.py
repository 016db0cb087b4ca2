"""What every provider is asked and what it gives back, free of any vendor's spelling."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from enum import StrEnum
from typing import Any, Protocol

from benchlock.core.likelihood import Pair
from benchlock.core.message import Message, Tool
from benchlock.models.streams import Joined


class Fault(StrEnum):
    """Why a call failed. `policy.POLICY` says what follows from each."""

    RATE_LIMIT = "rate_limit"
    RESERVATION = "reservation"
    OVERLOADED = "overloaded"
    SERVER = "server"
    BAD_REPLY = "bad_reply"
    UNREACHABLE = "unreachable"
    CONNECTION = "connection"
    TIMEOUT = "timeout"
    TOO_LARGE = "too_large"
    UNFINISHED = "unfinished"
    CONTEXT = "context"
    QUOTA = "quota"
    ACCESS = "access"
    NO_MODEL = "no_model"
    BAD_REQUEST = "bad_request"
    REJECTED = "rejected"
    FUNCTION = "function"
    NO_FUNCTION = "no_function"
    NO_LIKELIHOODS = "no_likelihoods"
    INFERENCE = "inference"
    EXPIRED = "expired"
    CANCELLED = "cancelled"


@dataclass(frozen=True, slots=True)
class Completion:
    """The model answered, well or badly. Its strings are clean: no lone surrogate and no NUL."""

    message: Message
    _: KW_ONLY
    refusal: str | None = None
    """The reason given for a refusal or a block. It is no answer, so it is not in the message."""
    served_model: str | None = None
    reported: Mapping[str, Any] = field(default_factory=dict)
    """What the server said of how it ran the call, such as its fingerprint or service tier."""
    metadata: Mapping[str, Any] = field(default_factory=dict)
    """What a service returned beside its answer, for assertions to check."""


@dataclass(frozen=True, slots=True)
class Failure:
    """The call failed, which says nothing about the model."""

    fault: Fault
    message: str
    retry_after_s: float | None = None
    should_retry: bool | None = None
    """Where this call is known to be an exception to its fault's policy."""
    names_setting: bool = False
    """The server objects to something that no other prompt would change."""
    follows_output: bool = False
    """So the call may have been charged, whatever its fault."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Request:
    model: str
    messages: Sequence[Message]
    generation: Mapping[str, Any]
    """`max_tokens`, and any of temperature, top_p, seed, stop and reasoning_effort. No nulls."""
    schema: Mapping[str, Any] | None = None
    tools: Sequence[Tool] = ()
    cap_field: str = "max_tokens"
    """What a Chat Completions server calls the output cap."""
    extra_body: Mapping[str, Any] = field(default_factory=dict)
    """Merged into the body, for settings that only one server has."""
    continues: bool = False
    """Later requests will start with these messages, so they are worth caching."""
    version: int = 1
    """Of the encoding. Version 2 adds the marks that Anthropic's cache needs."""
    is_raw: bool = False
    """The one message is raw text, to which no chat template is applied."""
    pairs: Sequence[Pair] = ()
    """With any, `messages` and `generation` are not sent, and the reply is `likelihood_turn`."""
    inputs: Mapping[str, Any] = field(default_factory=dict)
    conversation_id: str = ""
    """This and the scenario's `inputs` are for a service's templates."""


class Codec(Protocol):
    """From a request to the body that is recorded, and from a recorded body to its outcome."""

    def encode(self, request: Request) -> dict[str, Any]:
        """The body to send. A setting that the API has no field for raises BenchlockError."""

    def settings(self, body: Mapping[str, Any]) -> dict[str, Any]:
        """An encoded body without its conversation and tools."""

    def decode(self, status: int, body: bytes, version: int = 1) -> Completion | Failure:
        """Whole or streamed, by that version of the decoding.

        No body makes it raise, and it depends on nothing else: scores are rebuilt from stored ones.
        """


class Server(Codec, Protocol):
    """Anything that is reached over HTTP."""

    def url(self, base_url: str, model: str, stream: bool = False) -> str: ...

    def headers(self, key: str | None) -> dict[str, str]: ...


class Provider(Server, Protocol):
    """A model's API."""

    default_base_url: str
    stream_fields: Mapping[str, Any]
    """What a body gains when it asks for a stream."""

    def join(self, events: list[dict[str, Any]], version: int) -> Joined:
        """A stream's events as the reply that would have come whole."""
