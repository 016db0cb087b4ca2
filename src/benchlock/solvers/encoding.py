"""Turning messages into the bodies of requests, by a model and its settings alone."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import orjson
from pydantic_core import to_json

from benchlock.core.errors import BenchlockError
from benchlock.core.hashing import canonical_json
from benchlock.core.likelihood import Likelihood, Pair, likelihoods_in
from benchlock.core.message import Message, Tool
from benchlock.core.versions import ENCODING
from benchlock.models import CODECS, Request
from benchlock.models.gateway.rules import Rules
from benchlock.models.resending import without_marked_reasoning
from benchlock.models.service.codec import Service
from benchlock.models.wire import Codec
from benchlock.scorers.observers.probe import Probe
from benchlock.store.plan import Plan, PlannedModel
from benchlock.store.texts import LONG

# Far apart, so that a sweep over the seeds 1, 2 and 3 shares no repeat.
_SEED_STEP = 1_000_003
# As long as a try's id, for working out the size of a request.
_ANY_TRY = "0" * 21
_GIVE_LIKELIHOODS = ("transformers", "openai-completions")


@dataclass(kw_only=True)
class Encoder:
    model: PlannedModel
    settings: Mapping[str, Any]
    """The settings of generation. A null one is left out of the request."""
    encoding: int
    decoding: int
    constrained: bool = False
    schema: dict[str, Any] | None = None
    """The shape of a constrained reply."""
    has_tools: bool = False
    continues: bool = False
    """Later requests start with the earlier ones, so those are worth caching."""
    repeat: int = 0
    is_raw: bool = False
    asks_likelihoods: bool = False
    inputs: Mapping[str, Any] = field(default_factory=dict)
    conversation_id: str = _ANY_TRY

    def __post_init__(self) -> None:
        self.provider = codec_of(self.model)
        given = {name: value for name, value in sorted(self.settings.items()) if value is not None}
        self._generation = _reseeded(given, self.repeat)
        self._extra_body = _reseeded(self.model.extra_body, self.repeat)
        self._schema = _in_required_order(self.schema) if self.constrained else None
        self.max_tokens: int = self._generation["max_tokens"]
        self.has_preamble = self.has_tools or self._schema is not None
        self.requested = canonical_json({**self.settings, "constrained": self.constrained})
        pairs = [Pair("a", " b")] if self.asks_likelihoods else []
        # A service's templates are its settings, and cannot be filled in without a scenario.
        blank = {} if self.is_service else self._encode([Message.user("")], (), pairs)
        self.sent = canonical_json(self.provider.settings(blank))

    @property
    def is_service(self) -> bool:
        return self.model.provider == "http"

    def for_try(self, inputs: Mapping[str, Any], try_id: str | None) -> "Encoder":
        """Each try is a new conversation, so a service never holds turns of one that was lost."""
        if not self.is_service:
            return self
        own = copy(self)
        own.inputs, own.conversation_id = inputs, try_id or _ANY_TRY
        return own

    def for_repeat(self, repeat: int) -> "Encoder":
        """From version 3, each repeat has its own seed, or all would be one sample."""
        has_seed = "seed" in self._generation or "seed" in self._extra_body
        return replace(self, repeat=repeat) if repeat and has_seed and self.encoding > 2 else self

    @cached_property
    def rules(self) -> Rules:
        """For the requests that an outside agent writes itself."""
        return Rules(self.model.provider, json.loads(self.sent), self.left_out, self.encoding)

    @property
    def left_out(self) -> list[str]:
        """The settings that are null."""
        return [name for name, value in self.settings.items() if value is None]

    def body(self, messages: Sequence[Message], tools: Sequence[Tool]) -> bytes:
        body = self._encode(messages, tools)
        try:
            return _with_long_texts(body) if _is_long_question(messages) else to_json(body)
        except (ValueError, orjson.JSONEncodeError):
            # A replayed turn may hold a lone surrogate, which only an escape can carry.
            return json.dumps(body).encode()

    def likelihood_body(self, pairs: Sequence[Pair]) -> bytes:
        return to_json(self._encode((), (), pairs))

    def _encode(
        self, messages: Sequence[Message], tools: Sequence[Tool], pairs: Sequence[Pair] = ()
    ) -> dict[str, Any]:
        if pairs and self.model.provider not in _GIVE_LIKELIHOODS:
            raise BenchlockError(
                f"the suite is scored by likelihood, which {self.model.name} cannot give with "
                f"`provider: {self.model.provider}`; these can: {', '.join(_GIVE_LIKELIHOODS)}"
            )
        if self.encoding > 2:
            messages = list(map(without_marked_reasoning, messages))
        request = Request(
            model=self.model.name,
            messages=messages,
            generation=self._generation,
            schema=self._schema,
            tools=tools,
            cap_field=self.model.cap_field,
            extra_body=self._extra_body,
            continues=self.continues,
            version=self.encoding,
            is_raw=self.is_raw,
            pairs=pairs,
            inputs=self.inputs,
            conversation_id=self.conversation_id,
        )
        return self.provider.encode(request)


class OfflineContext(ABC):
    """The start of a context that sends nothing: it encodes a request and looks its reply up."""

    encoder: Encoder

    def ask(
        self,
        messages: Sequence[Message],
        tools: Sequence[Tool] = (),
        *,
        model: str | None = None,
        only: bool = False,
    ) -> Message:
        return self._reply_to(self.encoder.body(messages, tools))

    def likelihood(self, pairs: Sequence[Pair]) -> list[Likelihood]:
        return likelihoods_in(self._reply_to(self.encoder.likelihood_body(pairs)).text)

    @abstractmethod
    def _reply_to(self, body: bytes) -> Message: ...


def codec_of(model: PlannedModel) -> Codec:
    if model.provider != "http":
        return CODECS[model.provider]
    return Service(model.method, model.url, model.body, model.answer, model.metadata)


def judge_encoder(plan: Plan, probe: Probe) -> Encoder:
    """A judge takes none of the experiment's settings: they are for the models under test."""
    assert probe.judge
    model = plan.scoring.method.judges[probe.judge]
    return Encoder(
        model=model,
        settings={"max_tokens": probe.MAX_TOKENS, **model.generation},
        encoding=plan.request_versions[ENCODING],
        decoding=plan.scoring.decoding,
        constrained=probe.reply_schema is not None,
        schema=probe.reply_schema,
    )


def used_encoder(plan: Plan, model: str, used: str) -> Encoder:
    """Like a judge, a model that `model` uses has only the settings of its own file."""
    planned = plan.request.models[model].uses[used]
    return Encoder(
        model=planned,
        settings=planned.generation,
        encoding=plan.request_versions[ENCODING],
        decoding=plan.scoring.decoding,
        has_tools=True,
    )


def _is_long_question(messages: Sequence[Message]) -> bool:
    return len(messages) <= 2 and any(len(each.text or "") >= 4 * LONG for each in messages)


def _with_long_texts(body: dict[str, Any]) -> bytes:
    """The bytes of `to_json`. orjson is far quicker at texts, but may spell numbers otherwise."""

    def spelt(value: Any) -> Any:
        if type(value) is dict and all(type(key) is str for key in value):
            return {key: spelt(inner) for key, inner in value.items()}
        if type(value) is list:
            return list(map(spelt, value))
        return value if type(value) is str else orjson.Fragment(to_json(value))

    return orjson.dumps(spelt(body))


def _reseeded(settings: dict[str, Any], repeat: int) -> dict[str, Any]:
    # A negative seed asks some servers for a random one.
    if not repeat or type(seed := settings.get("seed")) is not int or seed < 0:
        return settings
    return settings | {"seed": (seed + repeat * _SEED_STEP) % 2**31}


def _in_required_order(schema: Any) -> Any:
    """Servers write fields in the schema's order. Key order is not frozen, but `required` is."""
    if isinstance(schema, list):
        return [_in_required_order(part) for part in schema]
    if not isinstance(schema, dict):
        return schema
    ordered = {key: _in_required_order(schema[key]) for key in sorted(schema)}
    properties, required = ordered.get("properties"), ordered.get("required")
    if isinstance(properties, dict) and isinstance(required, list):
        first = {name: properties[name] for name in required if name in properties}
        ordered["properties"] = first | properties
    return ordered
