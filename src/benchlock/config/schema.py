"""Every configuration key. docs/configuration.md explains them."""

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

    max_tokens: Count = 512
    """For a project whose conf/config.yaml gives none. Its plans have frozen this value."""
    temperature: Annotated[float, Field(ge=0)] | None = None
    top_p: Annotated[float, Field(gt=0, le=1)] | None = None
    seed: int | None = None
    stop: list[str] | None = None
    reasoning_effort: str | None = None

    def written(self) -> dict[str, Any]:
        return self.model_dump(exclude_unset=True)


class Price(Typed):
    input: Dollars
    output: Dollars
    cached_input: Dollars | None = None
    cache_write: Dollars | None = None


class ModelConfig(Typed):
    provider: ProviderName
    name: str
    generation: Generation = Field(default_factory=Generation)
    cap_field: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    extra_body: dict[str, Any] = {}
    tools: Literal["native", "text"] = "native"
    function: Annotated[str, AfterValidator(_function)] | None = None
    url: str | None = None
    """Of a service, once it is read: only what follows its address, which is in `base_url`."""
    method: HttpMethod | None = None
    body: dict[str, Any] | list[Any] | str | None = None
    answer: Annotated[str, Field(coerce_numbers_to_str=True)] | None = None
    metadata: dict[str, str] = {}
    dtype: Literal["float32", "bfloat16", "float16"] | None = None
    revision: Annotated[str, Field(min_length=1, coerce_numbers_to_str=True)] | None = None
    varies: bool = False
    uses: list[str] = []
    # The rest changes nothing that a model sees, and is not frozen.
    depends: list[str] | None = None
    python: Annotated[str, Field(min_length=1)] | None = None
    max_calls: Annotated[Count, Field(le=10_000)] = 20
    """To the models that an application uses, in one trial."""
    max_request_bytes: Count = 250_000
    stream: bool | None = None
    base_url: Annotated[str, _url("https", "http")] | None = None
    base_url_env: Variable | None = None
    api_key_env: Variable | None = None
    api_key_command: Annotated[str, Field(min_length=1)] | None = None
    headers: Annotated[dict[str, str], AfterValidator(_plain_headers)] = {}
    headers_env: dict[str, Variable] = {}
    price: Price | None = None
    concurrency: Count | None = None
    requests_per_minute: Annotated[float, Field(gt=0)] | None = None
    notes: dict[str, str | int | float] = {}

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
    options: dict[str, Any] = {}
    system: str | None = None
    system_file: str | None = None
    constrained: bool = False
    generation: Generation = Field(default_factory=Generation)
    help_mode: HelpMode | None = None
    agent: str | None = None
    skills: str | None = None


class Execution(Typed):
    concurrency: Annotated[Count, Field(le=1024)] | None = None
    max_attempts: Count = 4
    timeout_s: Annotated[float, Field(gt=0)] = 120
    idle_timeout_s: Annotated[float, Field(gt=0)] = 600
    backoff_s: Annotated[float, Field(ge=0)] = 1
    max_wait_s: Annotated[float, Field(ge=0)] = 300
    requests_per_minute: Annotated[float, Field(gt=0)] | None = None
    ledger: Annotated[str, _url("postgresql", "postgres")] | None = None
    dask: str | None = None
    batch: bool = False
    batch_wait_s: Annotated[float, Field(ge=0)] | None = None
    batch_size: Count | None = None


class SuiteItem(Typed):
    """One suite of a battery."""

    suite: str
    name: Annotated[str, AfterValidator(_name)] | None = None
    options: dict[str, Any] = {}
    weight: Annotated[float, Field(gt=0)] = 1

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
    suite: Annotated[str | list[SuiteItem], BeforeValidator(_one_or_battery)]
    options: dict[str, Any] = {}
    models: dict[str, ModelConfig] = {}
    uses: dict[str, str | dict[str, Any]] = {}
    """For a model that a solver or an application uses: another's name, or keys to change."""
    conditions: dict[str, ConditionConfig | None] = {}
    repeats: Count | None = None
    max_turns: Count | None = None
    generation: Generation = Field(default_factory=Generation)
    max_lost: Annotated[int | str, BeforeValidator(_loss_limit)] = "5%"
    diagnostics: dict[str, dict[str, Any]] = {}
    """Judges that stand beside the scorer of any kind of suite."""
    sandbox: SandboxSettings = SandboxSettings()
    execution: Execution = Field(default_factory=Execution)
    forked_from: Predecessor | None = None
    allow_findings: list[str] = []
    """Findings of the scan that may be published, by name. It is not frozen."""

    @property
    def suites(self) -> dict[str | None, str]:
        """Each suite as it is written, by its name in a battery. One that is alone has none."""
        if isinstance(self.suite, str):
            return {None: self.suite}
        return {each.called: each.suite for each in self.suite}
