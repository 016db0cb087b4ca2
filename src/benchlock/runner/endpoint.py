"""How to reach a model and what it costs: all that its file says and the plan does not freeze."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, Self

from benchlock.config.compose import key_variables
from benchlock.config.schema import Execution, ModelConfig
from benchlock.core.errors import BenchlockError
from benchlock.core.message import Message, Usage
from benchlock.core.project import Project
from benchlock.core.redaction import keys_in_address
from benchlock.core.variables import variables
from benchlock.core.versions import DECODING, NEWEST
from benchlock.models import APIS, PROVIDERS
from benchlock.models.application import Application
from benchlock.models.batches import BATCH_APIS
from benchlock.models.batches.client import Client
from benchlock.models.batches.wire import BatchApi
from benchlock.models.connection import Connection, Exchange, OnChunk, proxy_base_url
from benchlock.models.credentials import Credentials, Key, key_from_command
from benchlock.models.encoding import without
from benchlock.models.extras import Extras, extras_of, unknown_in_batches
from benchlock.models.prices import STATED, Rates, listed_rates, requested_tier, stated_rates
from benchlock.models.replies import believed_usage, is_longer_than, written
from benchlock.models.service.codec import Service
from benchlock.models.service.connection import ServiceConnection
from benchlock.models.streams import asking_for_stream
from benchlock.runner.pacing import Overrun
from benchlock.store.plan import PlannedModel
from benchlock.store.records import NANOS_PER_USD

if TYPE_CHECKING:
    from benchlock.models.local.process import Checkpoint

_USUAL_CONCURRENCY = 8
# A local model makes its batches from the calls in flight.
_LOCAL_CONCURRENCY = 64
# A reply this short comes soon, and is many times smaller whole than streamed.
_SHORT_REPLY_TOKENS = 1024
# Servers add a chat template and a preamble for tools.
_TEMPLATE_TOKENS = 64
_PREAMBLE_TOKENS = 1024
_NO_DEARER_TIERS = (None, "flex", "standard_only")


class Channel(Protocol):
    """Takes requests to a server, to a user's function or to a local model."""

    def post(
        self, body: bytes, *, stream: bool = False, on_chunk: OnChunk | None = None
    ) -> Exchange: ...

    def close(self) -> None: ...


@dataclass(frozen=True)
class Endpoint:
    """It holds a key's name and never its value, so it is safe to send to other machines."""

    model: str
    config: ModelConfig
    execution: Execution
    rates: Rates | None
    application: Application | None = None
    overrun: Overrun | None = None
    """What the record shows of earlier calls."""
    is_batched: bool = False
    uses: Mapping[str, "Endpoint"] = field(default_factory=dict)
    """The other models that its trials may ask."""
    used_as: str | None = None
    """For a model that another uses, the name that its calls are recorded under."""
    earlier_names: tuple[str, ...] = ()
    """Its `name` in its own file and before any override. An application may still ask for them."""
    api: str | None = None
    """Set where it speaks another API than that of its provider, at the same address."""

    @classmethod
    def of(cls, model: str, config: ModelConfig, execution: Execution, root: Path) -> Self:
        if config.price:
            rates: Rates | None = stated_rates(**dict(config.price), provider=config.provider)
        elif config.is_local or config.uses:
            rates = stated_rates(input=0, output=0, provider=config.provider)
        else:
            is_unlisted = config.base_url_env or config.function or config.is_service
            rates = None if is_unlisted else listed_rates(config.name, _fixed_url(config))
        if not config.function:
            return cls(model, config, execution, rates)
        application = replace(
            Application.at(root, config.function),
            python=config.python,
            model_keys=key_variables(Project(root, root)),
            own_keys=frozenset(config.secret_variables),
            has_models=bool(config.uses),
        )
        return cls(model, config, execution, rates, application)

    @property
    def is_free(self) -> bool:
        """An application with `uses` spends through the gateway, unless it states otherwise."""
        return bool(self.config.uses) and not self.config.price

    @property
    def with_used(self) -> list["Endpoint"]:
        return [self, *self.uses.values()]

    @property
    def service(self) -> Service | None:
        own = self.config
        if not own.is_service:
            return None
        return Service(own.method, own.url, own.body, own.answer, own.metadata)

    @property
    def concurrency(self) -> int:
        usual = _LOCAL_CONCURRENCY if self.config.is_local else _USUAL_CONCURRENCY
        return self.config.concurrency or self.execution.concurrency or usual

    @property
    def requests_per_minute(self) -> float | None:
        return self.config.requests_per_minute or self.execution.requests_per_minute

    def streams(self, max_tokens: int, encoding: int) -> bool:
        """Plans of the first encoding never streamed, and go on sending the same bytes."""
        if self.config.provider not in PROVIDERS:
            return False
        if self.config.stream is None:
            return encoding > 1 and max_tokens > _SHORT_REPLY_TOKENS
        return self.config.stream

    def streamed(self, body: bytes) -> bytes:
        fields = APIS[self.api or self.config.provider].stream_fields
        return asking_for_stream(body, without(fields, *self.config.extra_body))

    def preflight(self) -> None:
        """Raises if its key, address or function is missing. A local model waits for its turn."""
        for each in self.with_used:
            if not each.config.is_local:
                each.connect().close()

    def checkpoint(self, planned: PlannedModel) -> "Checkpoint":
        """A local model's frozen weights, which are fetched if they are the hub's."""
        from benchlock.models.local.process import Checkpoint
        from benchlock.models.local.weights import Weights

        assert planned.weights
        options, project = planned.extra_body, variables().project or Project.find()
        return Checkpoint(
            planned.name,
            Weights(planned.name, options, project.home).fetch(planned.weights),
            planned.dtype,
            options.get("trust_remote_code") is True,
            options.get("use_safetensors") is not False,
        )

    def connect(
        self, decoding: int = NEWEST[DECODING], planned: PlannedModel | None = None
    ) -> Channel:
        if self.config.is_local:
            from benchlock.models.local.process import LocalModel

            assert planned
            return LocalModel(self.checkpoint(planned), decoding)
        if self.application:
            from benchlock.models.processes import FunctionPool

            variables().conceal(*map(self._variable, self.config.secret_variables))
            used = (name for each in self.uses.values() for name in each.config.secret_variables)
            application = replace(
                self.application, model_keys=self.application.model_keys.union(used)
            )
            return FunctionPool(application, self.execution.timeout_s, decoding)
        config = self.config
        return (ServiceConnection if self.service else Connection)(
            self.service or APIS[self.api or config.provider],
            self._url(),
            config.name,
            self._key(),
            self.execution.timeout_s,
            idle_timeout_s=self.execution.idle_timeout_s,
            decoding=decoding,
            headers=config.headers,
            secret_headers=self._secret_headers(),
        )

    def batch_api(self) -> BatchApi:
        config = self.config
        provider = PROVIDERS[config.provider]
        credentials = Credentials(provider, self._key(), config.headers, self._secret_headers())
        client = Client(self._url(), credentials, self.execution.idle_timeout_s)
        return BATCH_APIS[config.provider](client)

    def at_batch_price(self) -> Self:
        return replace(self, rates=self.rates and self.rates.in_batch(), is_batched=True)

    @cached_property
    def unbounded(self) -> str | None:
        """Why a call has no worst case, even if the model has a price."""
        extra_body, rates = self.config.extra_body, self.rates
        if self.application:
            return None
        tier = requested_tier(extra_body)
        # A file that asks for a tier and states a price gives that tier's price.
        if (
            rates
            and rates.source != STATED
            and tier not in (*_NO_DEARER_TIERS, *rates.service_tiers)
        ):
            return f"its `extra_body` asks for the service tier {tier}, which has no listed price"
        return self._extras.unbounded or (
            unknown_in_batches(extra_body) if self.is_batched else None
        )

    @property
    def has_worst_case(self) -> bool:
        return self.rates is not None and not self.unbounded

    def worst_nanos(self, input_tokens: int, max_tokens: int, has_preamble: bool) -> int | None:
        """`input_tokens` is a body's `input_bound`."""
        if self.rates is None or self.unbounded:
            return None
        extras = self._extras
        input_tokens += _TEMPLATE_TOKENS + (has_preamble or extras.has_tools) * _PREAMBLE_TOKENS
        tier = requested_tier(self.config.extra_body)
        each = self.rates.worst_case(input_tokens, extras.output_tokens(max_tokens), tier)
        return math.ceil(each * extras.answers * NANOS_PER_USD)

    def usage_in(self, reply: Message) -> Usage:
        usage = believed_usage(reply)
        # A function's cost is its author's word, and a cache of its own may make a call free.
        stated = (reply.usage.cost_usd or 0.0) if self.is_free else reply.usage.cost_usd
        return replace(usage, cost_usd=stated) if self.application else usage

    def cost_nanos(self, usage: Usage) -> int | None:
        cost = usage.cost_usd
        # Tokens are not the whole of a cost that has no bound, unless the searches are counted too.
        if cost is None and self.rates and (usage.web_searches or not self._extras.unbounded):
            cost = self.rates.cost(usage)
        return None if cost is None else round(cost * NANOS_PER_USD)

    def overrun_in(self, reply: Message, worst: int | None, max_tokens: int) -> Overrun | None:
        """How far the call passed `worst`, its worst case before any raising."""
        if worst is None or self.rates is None:
            return None
        usage, ratio = self.usage_in(reply), 1.0
        cost, output = self.cost_nanos(usage), usage.output_tokens or 0
        cap = self._extras.output_tokens(max_tokens) * self._extras.answers
        if cost is None:
            was_capped = not (self.application or self.config.is_service)
            if usage.output_tokens is None and was_capped and is_longer_than(reply, cap):
                output = len(written(reply).encode())
            beyond = self.rates.worst_case(0, max(0, output - cap)) - self.rates.per_call
            cost = worst + round(beyond * NANOS_PER_USD)
        if cost <= worst:
            return None
        if self.application:
            cause = "the function states more than its `price` and max_tokens come to"
        elif output > cap:
            cause = (
                f"the server wrote {'up to ' * (usage.output_tokens is None)}{output:,} tokens "
                f"where max_tokens is {max_tokens:,}; check that it honours the model's `cap_field`"
            )
        elif usage.cost_usd is not None:
            cause = "the server states a cost above the model's price; correct `price` in its file"
            ratio = cost / worst if worst else 1.0
        else:
            cause = (
                f"the server counted {usage.input_tokens:,} input tokens, more than were sent; "
                "check what it adds to a request"
            )
        return Overrun(cost, cost - worst, ratio, cause)

    @cached_property
    def _extras(self) -> Extras:
        config = self.config
        if config.provider not in PROVIDERS:  # Their `extra_body` goes to no API.
            return Extras()
        return extras_of(config.provider, config.name, config.extra_body)

    def _url(self) -> str:
        if not (name := self.config.base_url_env):
            return _fixed_url(self.config)
        url = self._variable(name)
        # A server may echo its path and query without the host, as in a 404. A deployment's path
        # may also hold the model's name, which every reply states.
        variables().conceal(*(x for x in keys_in_address(url) if x not in self.config.name))
        return proxy_base_url(url) if name == "MODEL_PROXY_URL" else url

    def _secret_headers(self) -> dict[str, str]:
        return {name: self._variable(env) for name, env in self.config.headers_env.items()}

    def _key(self) -> Key:
        if command := self.config.api_key_command:
            return partial(key_from_command, command)
        return self._variable(self.config.api_key_env) if self.config.api_key_env else None

    def _variable(self, name: str) -> str:
        if not (value := variables().get(name, "").strip()):
            raise BenchlockError(f"model {self.model} needs the environment variable {name}")
        return value


def base_url_of(config: ModelConfig) -> str | None:
    """None for a local model, and where it is in a variable that is not set here."""
    if config.is_local:
        return None
    if config.base_url_env:
        return variables().get(config.base_url_env, "").strip() or None
    return _fixed_url(config)


def _fixed_url(config: ModelConfig) -> str:
    return config.base_url or PROVIDERS[config.provider].default_base_url
