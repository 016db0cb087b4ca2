"""Every configuration key. `make docs` writes their docstrings into docs/reference/keys.md."""

import re
from pathlib import PurePath
from typing import Annotated, Any, Literal, Self
from urllib.parse import parse_qs, urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    TypeAdapter,
    model_validator,
)

from benchlock.config import services
from benchlock.core.documents import Typed
from benchlock.models import urls
from benchlock.models.credentials import KEY_PLACEHOLDER
from benchlock.sandbox import SandboxSettings
from benchlock.store.plan import HelpMode, HttpMethod, Predecessor, ProviderName

NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]*")
_SECRET_HEADER = re.compile(
    r"(auth|authorization|(api|subscription).?key|token|secret|password|cookie)$", re.IGNORECASE
)


def _name(value: str) -> str:
    if not NAME.fullmatch(value):
        raise ValueError("use letters, digits, dots, dashes and underscores")
    return value


def _variable(value: str) -> str:
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", value):
        raise ValueError("give an environment variable's name, in capitals, and never its value")
    return value


def _function(value: str) -> str:
    if not re.fullmatch(r"([^/:]+/)*[^/:.]+\.py:\w+", value):
        raise ValueError("give FILE.py:FUNCTION, with a path from the project's root")
    return value


def _url(*schemes: str) -> AfterValidator:
    def check(value: str) -> str:
        parts = urlsplit(value)
        if parts.scheme not in schemes:
            starts = " or ".join(f"{scheme}://" for scheme in schemes)
            raise ValueError(f"give a URL that starts with {starts}")
        if parts.password or {"password", "key", "api_key"} & set(parse_qs(parts.query)):
            raise ValueError("a secret belongs in the environment, never in a URL")
        return value

    return AfterValidator(check)


def _plain_headers(headers: dict[str, str]) -> dict[str, str]:
    """They are copied into params.yaml and dvc.lock, like all of the configuration."""
    for name, value in headers.items():
        if _SECRET_HEADER.search(name) and KEY_PLACEHOLDER not in value:
            raise ValueError(
                f"{name} holds a secret: name its variable under headers_env, "
                f"or write {KEY_PLACEHOLDER} where the model's key goes"
            )
    return headers


def _loss_limit(value: object) -> object:
    is_count = type(value) is int and value >= 0
    is_share = isinstance(value, str) and re.fullmatch(r"(100|\d?\d(\.\d+)?)%", value)
    if not (is_count or is_share):
        raise ValueError('give a number of trials, such as 2, or a share, such as "1%"')
    return value


Count = Annotated[int, Field(strict=True, ge=1)]
Dollars = Annotated[float, Field(ge=0)]
Variable = Annotated[str, AfterValidator(_variable)]


class Generation(Typed):
    """A key that is set to null is left out of the request."""

    # For a project whose conf/config.yaml gives none. Its plans have frozen this value.
    max_tokens: Count = 512
    """The cap on a reply's tokens, reasoning included."""
    temperature: Annotated[float, Field(ge=0)] | None = None
    """The sampling temperature."""
    top_p: Annotated[float, Field(gt=0, le=1)] | None = None
    """The share of probability that is sampled from."""
    seed: int | None = None
    """The first repeat gets it, and each later one a seed made from it."""
    stop: list[str] | None = None
    """Texts that end a reply."""
    reasoning_effort: str | None = None
    """How long the model thinks, in its vendor's words."""

    def written(self) -> dict[str, Any]:
        return self.model_dump(exclude_unset=True)


class Price(Typed):
    input: Dollars
    """US dollars for a million input tokens."""
    output: Dollars
    """The same for output tokens."""
    cached_input: Dollars | None = None
    """The same for tokens read from a cache. By default, `input`."""
    cache_write: Dollars | None = None
    """By default `input`, but on `anthropic` 1.25 times that, or twice for an hour."""


class ModelConfig(Typed):
    provider: ProviderName
    """The API, or the kind of model."""
    name: str
    """Its name on the server. For `transformers`, a model of the hub or a folder."""
    generation: Generation = Field(default_factory=Generation)
    """Settings that win over the experiment's and a condition's."""
    cap_field: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    """What a Chat Completions server calls the output cap."""
    extra_body: dict[str, Any] = {}
    """Fields added to the request, at any depth. None may replace one that Benchlock sends."""
    tools: Literal["native", "text"] = "native"
    """Native tool calls, or tools that are described in the prompt and called in text."""
    function: Annotated[str, AfterValidator(_function)] | None = None
    """An application's FILE.py:FUNCTION, from the project's root."""
    # Once it is read, the address has moved to `base_url`.
    url: str | None = None
    """Where a service's calls go. With `base_url_env`, only what follows that address."""
    method: HttpMethod | None = None
    """A service's HTTP method. By default POST with a body, and otherwise GET."""
    body: dict[str, Any] | list[Any] | str | None = None
    """A service's request: a mapping or a list is sent as JSON, and a text as it is."""
    answer: Annotated[str, Field(coerce_numbers_to_str=True)] | None = None
    """A path into a service's JSON, such as `choices[0].text`. By default, the whole reply."""
    metadata: dict[str, str] = {}
    """Paths to what a service retrieved, by name, for assertions."""
    dtype: Literal["float32", "bfloat16", "float16"] | None = None
    """For `transformers`. By default, the one that the weights were saved in."""
    revision: Annotated[str, Field(min_length=1, coerce_numbers_to_str=True)] | None = None
    """Any text that says which weights these are. For the hub, a branch, tag or commit."""
    varies: bool = False
    """Whether the name in its replies may vary."""
    uses: list[str] = []
    """The models that an application calls, each a file of conf/models/."""
    max_calls: Annotated[Count, Field(le=10_000)] = 20
    """The most calls that an application makes in one trial, to the models that it uses."""
    max_request_bytes: Count = 250_000
    """The largest of those requests."""
    # The rest changes nothing that a model sees, and is not frozen.
    depends: list[str] | None = None
    """The paths that an application is made of. By default, all that git tracks."""
    python: Annotated[str, Field(min_length=1)] | None = None
    """An application's own interpreter. It needs Python 3.9 or later, and no Benchlock."""
    stream: bool | None = None
    """By default, a call streams if `max_tokens` is over 1,024."""
    base_url: Annotated[str, _url("https", "http")] | None = None
    """Its address, with the version such as `/v1`. Left out, it is the vendor's own."""
    base_url_env: Variable | None = None
    """The name of a variable that holds the address."""
    api_key_env: Variable | None = None
    """The name of the variable that holds the key. Leave it out for no key."""
    api_key_command: Annotated[str, Field(min_length=1)] | None = None
    """A shell command that prints the key. It runs again every five minutes, and after a 401."""
    headers: Annotated[dict[str, str], AfterValidator(_plain_headers)] = {}
    """Added to each request. `{key}` stands for the key, which then goes nowhere else."""
    headers_env: dict[str, Variable] = {}
    """Secret headers, each with the name of the variable that holds it."""
    price: Price | None = None
    """Your own rates, in place of the listed ones."""
    concurrency: Count | None = None
    """Wins over that of `execution`. For `transformers` it is 64 by default."""
    requests_per_minute: Annotated[float, Field(gt=0)] | None = None
    """Wins over that of `execution`."""
    notes: dict[str, str | int | float] = {}
    """Facts such as the server's version, which are copied into each of its runs."""

    @model_validator(mode="before")
    @classmethod
    def _named_by_function(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        if (value.get("provider") == "python") != bool(value.get("function")):
            raise ValueError('`provider: python` and `function: "FILE.py:FUNCTION"` go together')
        if value.get("uses") and not value.get("function"):
            raise ValueError("`uses` names an application's models, and needs `provider: python`")
        own = value.keys() & {"python", "max_calls", "max_request_bytes"}
        if own and not value.get("function"):
            raise ValueError(f"`{min(own)}` is for an application, and needs `provider: python`")
        if value.get("depends") is not None and not value.get("function"):
            raise ValueError("`depends` names an application's files, and needs `provider: python`")
        return {"name": value["function"], **value} if value.get("function") else value

    @model_validator(mode="before")
    @classmethod
    def _addressed_by_url(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        if value.get("provider") == "http":
            return services.with_address(value)
        for key in filter(value.get, services.KEYS):
            raise ValueError(f"`{key}` describes a service, and needs `provider: http`")
        return value

    @model_validator(mode="after")
    def _is_sound_service(self) -> Self:
        if self.is_service:
            services.check_service(dict(self))
        return self

    @model_validator(mode="after")
    def _has_one_key(self) -> Self:
        if self.api_key_env and self.api_key_command:
            raise ValueError("give api_key_env or api_key_command, not both")
        return self

    @model_validator(mode="after")
    def _is_served_or_local(self) -> Self:
        if self.is_local and (self.base_url or self.base_url_env):
            raise ValueError("`provider: transformers` runs on this machine, and takes no address")
        if self.dtype and not self.is_local:
            raise ValueError("`dtype` needs `provider: transformers`")
        return self

    @property
    def is_local(self) -> bool:
        return self.provider == "transformers"

    @property
    def is_service(self) -> bool:
        return self.provider == "http"

    @property
    def secret_variables(self) -> list[str]:
        return [*filter(None, [self.api_key_env]), *self.headers_env.values()]

    def address_fault(self) -> tuple[str, str] | None:
        """The key, and what is wrong with it, if prompts would go where nobody meant them to."""
        if self.base_url_env or self.is_local:
            return None
        if self.base_url:
            fault = urls.address_fault(self.base_url)
            return ("base_url", fault) if fault else None
        blank = self.model_fields_set & {"base_url", "base_url_env"}
        fault = "it is blank, so prompts would go to the vendor's address; fill it in, or remove it"
        return (min(blank), fault) if blank else None


class ConditionConfig(Typed):
    prompt: Annotated[str, Field(min_length=1)] | None = None
    """A template in place of the suite's."""
    options: dict[str, Any] = {}
    """Laid over the experiment's, for a generator. They must give the same ids."""
    system: str | None = None
    """Text added to the system prompt."""
    system_file: str | None = None
    """The same from a file, beside the suite or in the project."""
    constrained: bool = False
    """Sends the suite's JSON Schema as structured output."""
    generation: Generation = Field(default_factory=Generation)
    """Settings that win over the experiment's."""
    help_mode: HelpMode | None = None
    """How a cli-bench suite shows the tool's help."""
    agent: str | None = None
    """A file of conf/agents/: an outside agent in place of the shell loop."""
    skills: str | None = None
    """A folder of skills for that agent, beside the suite or in the project."""


class Execution(Typed):
    concurrency: Annotated[Count, Field(le=1024)] | None = None
    """Calls in flight for each model. By default a cli-bench file's, or 8."""
    max_attempts: Count = 4
    """Calls for one turn before its trial is lost."""
    timeout_s: Annotated[float, Field(gt=0)] = 120
    """For a whole call, however slowly its reply arrives."""
    idle_timeout_s: Annotated[float, Field(gt=0)] = 600
    """For silence in a stream."""
    backoff_s: Annotated[float, Field(ge=0)] = 1
    """The first wait before a retry. It doubles, up to a minute, with jitter."""
    max_wait_s: Annotated[float, Field(ge=0)] = 300
    """A longer outage or `Retry-After` stops the model until the next run."""
    requests_per_minute: Annotated[float, Field(gt=0)] | None = None
    """For each model."""
    ledger: Annotated[str, _url("postgresql", "postgres")] | None = None
    """The URL of a PostgreSQL ledger that several machines share."""
    dask: str | None = None
    """The address of a Dask scheduler, whose workers run the trials."""
    batch: bool = False
    """Sends what is missing through the vendor's batch API."""
    batch_wait_s: Annotated[float, Field(ge=0)] | None = None
    """How long a run waits for its batches before it exits with 3. By default, no limit."""
    batch_size: Count | None = None
    """The most requests in one batch. By default, the vendor's limit."""


class SuiteItem(Typed):
    """One suite of a battery."""

    suite: str
    """As an experiment's `suite`."""
    name: Annotated[str, AfterValidator(_name)] | None = None
    """What goes in front of its scenarios' ids. By default, the last part of `suite`."""
    options: dict[str, Any] = {}
    """As an experiment's `options`."""
    weight: Annotated[float, Field(gt=0)] = 1
    """Its weight in the mean."""

    @model_validator(mode="before")
    @classmethod
    def _in_full(cls, value: Any) -> Any:
        return value if isinstance(value, dict | cls) else {"suite": value}

    @property
    def called(self) -> str:
        """Its `name`, or else the last part of `suite`."""
        path = PurePath(self.suite.rpartition(":")[2])
        name = path.parent.name if path.stem == "suite" else re.sub(r"\.ya?ml$", "", path.name)
        return self.name or name


def _one_or_battery(value: Any) -> str | list[SuiteItem]:
    if not isinstance(value, list):
        return TypeAdapter(str).validate_python(value)
    items = TypeAdapter(list[SuiteItem]).validate_python(value)
    names = [each.called for each in items]
    if not names:
        raise ValueError("the list is empty")
    for each in items:
        # The table of models by suites has columns of these names.
        if not NAME.fullmatch(each.called) or each.called in ("Model", "Mean"):
            raise ValueError(f"{each.suite} needs another `name`, as in {{suite: …, name: …}}")
        if names.count(each.called) > 1:
            raise ValueError(
                f"two suites are called {each.called}: give one a `name`, "
                f"as in {{suite: {each.suite}, name: {each.called}-2}}"
            )
    return items


class Config(Typed):
    name: Annotated[str, AfterValidator(_name)]
    """The same as the file's."""
    suite: Annotated[str | list[SuiteItem], BeforeValidator(_one_or_battery)]
    """A folder of suites/, a bundled suite, `lm-eval:NAME`, or the path of a cli-bench file or of
    Harbor tasks. A list is a battery."""
    options: dict[str, Any] = {}
    """Arguments for the suite's generator, or the options of lm-eval's or Harbor's tasks."""
    models: dict[str, ModelConfig] = {}
    """The models under test. Name their files in `defaults`, or as `models=[a, b]`."""
    uses: dict[str, str | dict[str, Any]] = {}
    """For a model that a solver or an application uses: another's name, or keys to change."""
    conditions: dict[str, ConditionConfig | None] = {}
    """Variants by name. Every model runs under each. With none, there is `default`."""
    repeats: Count | None = None
    """Trials for each scenario: by default the suite's, or 1. A run holds ten million at most."""
    max_turns: Count | None = None
    """The most turns of an agent. By default, the task's."""
    generation: Generation = Field(default_factory=Generation)
    """The settings of each request."""
    max_lost: Annotated[int | str, BeforeValidator(_loss_limit)] = "5%"
    """Lost trials that a run may have and keep its score: a number, or a share rounded down."""
    diagnostics: dict[str, dict[str, Any]] = {}
    """Judges that stand beside the scorer of any kind of suite, by name."""
    sandbox: SandboxSettings = SandboxSettings()
    """Where commands and a model's code run."""
    execution: Execution = Field(default_factory=Execution)
    """How calls are sent. It is not frozen."""
    forked_from: Predecessor | None = None
    """Written by `benchlock fork`."""
    allow_findings: list[str] = []
    """Findings of the scan that may be published, by name. It is not frozen."""

    @property
    def suites(self) -> dict[str | None, str]:
        """Each suite as it is written, by its name in a battery. One that is alone has none."""
        if isinstance(self.suite, str):
            return {None: self.suite}
        return {each.called: each.suite for each in self.suite}
