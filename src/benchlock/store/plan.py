"""A plan: everything that decides a score, under two hashes."""

from collections.abc import Mapping
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self

from benchlock.core.agents import Agent, SkillFile
from benchlock.core.documents import Document, Typed
from benchlock.core.hashing import digest, short
from benchlock.core.versions import (
    ASSERTIONS,
    CASES,
    CUT_OFFS,
    DECODING,
    ENCODING,
    JUDGE,
    LM_EVAL,
    PREFERENCE,
    PYTHON_TESTS,
    RUN_PYTHON,
    SANDBOX,
    SHELL_LOOP,
    TEMPLATES,
    VERDICTS,
)
from benchlock.store.source import Source

if TYPE_CHECKING:  # The process that runs a suite's code reads plans, and needs no Arrow.
    from benchlock.store.scenarios import Scenarios

Kind = Literal["questions", "cli-bench", "harbor"]
ProviderName = Literal[
    "openai",
    "openai-responses",
    "openai-completions",
    "anthropic",
    "gemini",
    "python",
    "transformers",
    "http",
]
HttpMethod = Literal["GET", "POST", "PUT", "PATCH"]
HelpMode = Literal["injected", "discoverable", "none"]

ORACLE = "oracle"
NOP = "nop"
SUITE, TASK = "suite", "task"
"""The slices that name a scenario's suite in a battery, and its task in a weighted suite."""
RECORDED = "recorded"
"""The component of a baseline that is played once and kept as a run."""

REQUEST_PARTS = (CASES, ENCODING, SANDBOX, SHELL_LOOP, TEMPLATES)
STATEMENTS = {"revision", "varies"}
"""These keys say what a model is, and change no request. An amendment may add them at any time."""

_HASHES = ("request_hash", "scoring_hash", "hash")
_JUDGE_OPTIONS = {JUDGE: "model", PREFERENCE: "model", ASSERTIONS: "judge"}
"""By scorer, the option that names its judge."""


class PlannedModel(Typed):
    provider: ProviderName
    name: str
    generation: dict[str, Any] = {}
    cap_field: str = "max_tokens"
    extra_body: dict[str, Any] = {}
    tools: Literal["native", "text"] = "native"
    function: str | None = None
    source: dict[str, str] = {}
    """The SHA-256 of the files that a judge's function imports. Up to format 2, any function's."""
    url: str | None = None
    """Of a service: the template of what follows its address."""
    method: HttpMethod | None = None
    body: Any = None
    answer: str | None = None
    metadata: dict[str, str] = {}
    dtype: str | None = None
    weights: str | None = None
    """Of a local model: its commit on the hub, or the hash of its folder."""
    revision: str | None = None
    varies: bool = False
    address: str | None = None
    """A hash, only for a judge that an unplanned run asks elsewhere, to set its findings apart."""
    uses: dict[str, "PlannedModel"] = {}
    """The other models that its trials may ask: an application's, and a suite's own solver's."""
    max_calls: int | None = None
    """Of an application that uses models. A trial past either limit is lost, and does not count."""
    max_request_bytes: int | None = None

    @property
    def identity(self) -> tuple[str | None, ...]:
        """If `is_pinned`, two models with the same are one, wherever and whenever they answer."""
        return self.provider, self.name, self.revision, self.weights, self.dtype

    @property
    def is_pinned(self) -> bool:
        return bool(self.revision or self.weights)

    def sent(self) -> dict[str, Any]:
        own = self.model_dump(mode="json", exclude_defaults=True, exclude=STATEMENTS)
        used = {name: each.sent() for name, each in self.uses.items()}
        return own | {"uses": used} if used else own

    def describes(self, earlier: "PlannedModel") -> bool:
        """Whether this is that model, with at most more said of it."""
        return (
            self.sent() == earlier.sent()
            and earlier.revision in (None, self.revision)
            and earlier.varies <= self.varies
            and all(each.describes(earlier.uses[name]) for name, each in self.uses.items())
        )


class Condition(Typed):
    system: str | None = None
    constrained: bool = False
    generation: dict[str, Any] = {}
    help_mode: HelpMode | None = None
    agent: Agent | None = None
    skills: dict[str, SkillFile] = {}
    """Every file of the folder, by its path."""


class ToolUnderTest(Typed):
    """The program that agents are tested on, as it described itself."""

    name: str
    version: str | None
    help: str | None
    subcommands: dict[str, str] = {}
    """The help of each."""


class SolverCode(Typed):
    """A suite's own solver. It runs from `source`, never from the files as they stand."""

    function: str
    max_calls: int
    max_request_bytes: int
    uses: list[str] = []
    source: dict[str, str]
    checks: dict[str, int] = {}


class Requests(Typed):
    """What models are sent."""

    scenarios: str
    sends: list[str] = []
    """The optional parts that its scenarios have, such as `images` or `tools`."""
    repeats: int
    generation: dict[str, Any]
    stated: list[str] = []
    """The keys of `generation` that the experiment states, where scenarios have their own."""
    models: dict[str, PlannedModel]
    conditions: dict[str, Condition]
    answer_schema: dict[str, Any] | None = None
    max_turns: int | None = None
    tool: ToolUnderTest | None = None
    solver: SolverCode | None = None
    sandbox: dict[str, Any] = {}
    """The sandbox settings that change what an agent can do."""
    versions: dict[str, int] = {}
    """Of the built-in parts that make the requests. Those at version 1 are left out."""


class Component(Typed):
    """A built-in, by name and behaviour version, or a suite's `file.py:function`."""

    name: str
    version: int | None = None
    options: dict[str, Any] = {}

    @property
    def judge(self) -> str | None:
        """The name of the model that it asks. With one, its score is judged."""
        name: str | None = self.options.get(_JUDGE_OPTIONS.get(self.name, ""))
        return name

    @property
    def against(self) -> str | None:
        """The model whose answers every other's are set against."""
        return self.options["against"] if self.name == PREFERENCE else None

    @property
    def observes(self) -> bool:
        return bool(self.judge) or self.name in (PYTHON_TESTS, LM_EVAL)


class Contrast(Typed):
    """Two values of one slice, whose scenarios pair up through their clusters."""

    slice: str
    a: str
    b: str


ORDER_DECIDED = "order_decided"
"""The measure of whether a judge said otherwise once two answers had changed places."""
CLAIMS_JUDGE = "claims_success"
"""The name of the diagnostic that is asked whether a closing message claims success."""


class Method(Typed):
    """How a suite scores. It runs from `source`, never from the files as they stand."""

    scorer: Component
    parser: Component | None = None
    diagnostics: dict[str, Component] = {}
    baselines: dict[str, Component] = {}
    contrasts: dict[str, Contrast] = {}
    minimal_pairs: bool = False
    vote: Literal["majority"] | None = None
    reads_state: bool = False
    """Its own scorer may also take `state` and `transcript`, as the suite has its own solver."""
    reads_calls: bool = False
    """Where a reply calls tools, its answer is those calls, as JSON, and not its text."""
    checks: dict[str, int] = {}
    """The version of each other built-in that scoring uses, such as `benchlock.checks`."""
    source: dict[str, str] = {}
    judges: dict[str, PlannedModel] = {}
    sandbox: dict[str, Any] = {}
    """The settings that change what an answer can do when it is run."""
    weights: dict[str, float] = {}
    """A share of the score for each value of the slice `task`. With none, scenarios count alike."""
    suites: dict[str, "Member"] = {}
    """Those of a battery, which scores nothing itself. Its other keys gather theirs."""

    def of(self, scenario_id: str) -> "Method":
        """The method that scores this scenario."""
        return self.suites[suite_of(scenario_id)].method if self.suites else self

    @property
    def members(self) -> list["Method"]:
        """Each suite's own: in a battery several, and otherwise this one."""
        return [each.method for each in self.suites.values()] or [self]

    @property
    def scoring_judges(self) -> list[str]:
        """The models whose verdicts make the score."""
        return sorted({each.scorer.judge for each in self.members if each.scorer.judge})

    @property
    def against(self) -> str | None:
        """The reference model, if the whole score is a win rate against one."""
        names = {each.scorer.against for each in self.members}
        return names.pop() if len(names) == 1 else None

    @property
    def components(self) -> list[Component]:
        return [part for each in self.members for part in (each.scorer, *each.diagnostics.values())]

    @property
    def scores_at_cap(self) -> bool:
        """Whether a reply that met the output cap is scored, if it is one whole answer."""
        return self.checks.get(CUT_OFFS, 1) > 1

    @property
    def runs_answers(self) -> bool:
        if self.suites:
            return any(each.runs_answers for each in self.members)
        used = {*self.checks, *(each.name for each in self.components)}
        return not used.isdisjoint((RUN_PYTHON, PYTHON_TESTS))

    @property
    def is_observed(self) -> bool:
        """Whether its verdicts rest on findings that are recorded after the answer."""
        if self.suites:
            return any(each.is_observed for each in self.members)
        return self.scorer.observes or RUN_PYTHON in self.checks or PYTHON_TESTS in self.checks

    @property
    def observed_readings(self) -> dict[str | None, Component]:
        """The scorer of each diagnostic that needs findings, and under None that of the score."""
        if self.suites:
            # Each suite's score is a reading of its own, as each may have another judge.
            return {
                in_suite(suite, name or ""): scorer
                for suite, member in self.suites.items()
                for name, scorer in member.method.observed_readings.items()
            }
        readings: dict[str | None, Component] = {None: self.scorer} if self.is_observed else {}
        for name, each in self.diagnostics.items():
            if each.observes or self.is_observed:
                readings[name] = each if each.observes else self.scorer
        return readings

    @property
    def has_unclear_claims(self) -> bool:
        """Whether `claims_success` may give None. Only then may a measure be null."""
        return self.checks.get("claims_success", 1) >= 3

    @property
    def settles_claims(self) -> bool:
        """Whether a judge decides `false_success` where the closing message is unclear."""
        diagnostic = self.diagnostics.get(CLAIMS_JUDGE)
        return bool(diagnostic and diagnostic.judge) and self.has_unclear_claims

    @property
    def recorded_baselines(self) -> list[str]:
        return [name for name, each in self.baselines.items() if each.name == RECORDED]

    @property
    def coded_baselines(self) -> list[str]:
        """Their replies are worked out anew by every rebuild."""
        return [name for name, each in self.baselines.items() if each.name != RECORDED]


class Member(Typed):
    """One suite of a battery."""

    method: Method
    weight: float = 1


def in_suite(suite: str, name: str) -> str:
    """What a battery calls a suite's scenario, cluster, slice, diagnostic or measure."""
    return f"{suite}/{name}"


def suite_of(name: str) -> str:
    return name.partition("/")[0]


def own_name(name: str) -> str:
    """What its own suite calls it."""
    return name.partition("/")[2]


class Scoring(Typed):
    """How replies are judged."""

    labels: str
    max_lost: int | str
    method: Method
    decoding: int = 1
    sources: dict[str, Source] = {}

    def loss_limit(self, trials: int) -> int:
        if isinstance(self.max_lost, int):
            return self.max_lost
        return int(trials * Fraction(self.max_lost.removesuffix("%")) / 100)


class Predecessor(Typed):
    experiment: str
    plan: str


class Plan(Document):
    FORMAT = 3

    experiment: str
    kind: Kind
    request: Requests
    scoring: Scoring
    forked_from: Predecessor | None = None

    @cached_property
    def request_hash(self) -> str:
        return digest(self.request.content())

    @cached_property
    def scoring_hash(self) -> str:
        return digest(self.scoring.content())

    @cached_property
    def hash(self) -> str:
        return digest(self.content())

    @property
    def predates_versions(self) -> bool:
        """Whether the first release froze it, which had one version of each part."""
        return not (self.request.versions or self.request.sends or self.scoring.decoding > 1)

    @property
    def request_versions(self) -> dict[str, int]:
        return dict.fromkeys(REQUEST_PARTS, 1) | self.request.versions

    @property
    def versions(self) -> dict[str, int]:
        """Of every built-in part that the plan froze."""
        method = self.scoring.method
        built_in = {each.name: each.version for each in method.components if each.version}
        own = {CUT_OFFS if each.scorer.version else VERDICTS: 1 for each in method.members}
        own |= {name: number for each in method.members for name, number in each.checks.items()}
        return self.request_versions | {DECODING: self.scoring.decoding} | own | built_in

    @property
    def gated(self) -> list[str]:
        return [name for name, source in self.scoring.sources.items() if source.gated]

    @property
    def scenarios_name(self) -> str:
        return scenarios_name(self.request.scenarios, self.scoring.labels)

    @property
    def cells(self) -> list[tuple[str, str]]:
        """Every model under every condition."""
        request = self.request
        return [(model, name) for model in sorted(request.models) for name in request.conditions]

    def scores_like(self, other: "Plan") -> bool:
        same_scenarios = self.request.scenarios == other.request.scenarios
        return same_scenarios and self.scoring_hash == other.scoring_hash

    def requested(
        self, model: str, condition: str, of_scenario: Mapping[str, Any] | None = None
    ) -> dict[str, Any]:
        """A run's settings, nulls included. A model has the last word: it knows what it rejects."""
        request = self.request
        return {
            **request.generation,
            **(of_scenario or {}),
            **{key: request.generation[key] for key in request.stated},
            **request.conditions[condition].generation,
            **request.models[model].generation,
        }

    def caps(self, model: str, condition: str, scenarios: "Scenarios") -> list[int]:
        """A run's output caps. Scenarios may have their own, as lm-eval's tasks do."""
        settings = scenarios.under(condition).own_settings
        return [self.requested(model, condition, each)["max_tokens"] for each in settings]

    def setup(self, model: str, condition: str) -> str:
        """A hash of what one run is sent, whatever else the plan holds."""
        if (model, condition) not in self._setups:
            self._setups[model, condition] = self._setup(model, condition)
        return self._setups[model, condition]

    @cached_property
    def _setups(self) -> dict[tuple[str, str], str]:
        return {}

    def _setup(self, model: str, condition: str) -> str:
        request = self.request
        if model not in request.models:
            return digest([request.scenarios, request.content().get("tool"), request.sandbox])
        own = {
            "models": request.models[model].sent(),
            "conditions": request.conditions[condition].content(),
        }
        return digest({**request.content(), **own})

    def repeats(self, scenarios: "Scenarios") -> list[int]:
        """For each scenario. A task may have a number of its own."""
        return [(task and task.repeats) or self.request.repeats for task in scenarios.tasks]

    def stored(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _HASHES} | self.content()

    @classmethod
    def from_stored(cls, body: dict[str, Any]) -> Self:
        stated = {name: body.pop(name, None) for name in _HASHES}
        plan = cls.model_validate(body)
        for name, value in stated.items():
            if value != getattr(plan, name):
                raise ValueError(f"its content does not match its {name}")
        return plan


def scenarios_name(sent_hash: str, labels_hash: str) -> str:
    return f"{short(digest([sent_hash, labels_hash]))}.parquet"
