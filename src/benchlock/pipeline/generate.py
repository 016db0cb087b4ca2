"""Stage 1: from a suite and an experiment's file to the plan that they describe today."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from benchlock.config import compose
from benchlock.config.schema import ConditionConfig, Config, ModelConfig
from benchlock.console import note
from benchlock.errors import BenchlockError
from benchlock.experiment.job import Job, model_named
from benchlock.store.documents import read_text
from benchlock.store.files import write_file
from benchlock.store.misreadings import misread
from benchlock.store.plan import REQUEST_PARTS, Condition, Plan, PlannedModel, Requests, Scoring
from benchlock.store.runs import NO_CONDITION
from benchlock.store.scenarios import Scenarios
from benchlock.suites import loading
from benchlock.suites.suite import Suite, SuiteRequest
from benchlock.versions import DECODING, NEWEST, SHELL_LOOP, TEMPLATES, Versions, require_known
from benchlock.wording import counted

# These change what an agent can do. The engine and this machine's mounts do not.
_FROZEN_SANDBOX_KEYS = {"network", "image", "pass_env", "command_timeout_s", "max_output_bytes"}
_MOST_TRIALS = 10_000_000


@dataclass(frozen=True)
class Proposal:
    """A plan that is not frozen yet, with its scenarios."""

    plan: Plan
    scenarios: Scenarios
    suite: Suite | None = None
    """Absent where the proposal was read back from a file."""

    def loaded(self, job: Job) -> Suite:
        return self.suite or load_suite(job, job.config)


@dataclass(frozen=True)
class Generated:
    written: Proposal
    """What the experiment's file describes. A draft has nothing else."""
    selected: Proposal
    """What this job runs, under its overrides and flags."""

    def write(self, folder: Path) -> None:
        for name, proposal in (("written", self.written), ("selected", self.selected)):
            proposal.plan.write(folder / f"{name}.json")
            write_file(folder / proposal.plan.scenarios_name, proposal.scenarios.encode())

    @classmethod
    def read(cls, folder: Path) -> Self:
        plans = (Plan.read(folder / f"{name}.json") for name in ("written", "selected"))
        return cls(
            *(Proposal(plan, Scenarios.read(folder / plan.scenarios_name)) for plan in plans)
        )


def generate(job: Job) -> Generated:
    """With the versions that the plan froze, unless the files are about to replace that plan."""
    versions, head = versions_for(job), job.store.history().head
    generated = _generate(job, versions)
    is_replaced = head and not job.store.is_bound() and head.hash != generated.written.plan.hash
    if is_replaced and versions != NEWEST:
        generated = _generate(job, NEWEST)
    for warning in generated.selected.loaded(job).warnings:
        note(f"warning: {warning}")
    _warn_of_idle_overrides(job, generated.selected.plan.request.models)
    return generated


def versions_for(job: Job) -> Versions:
    if (head := job.store.history().head) is None:
        return NEWEST
    require_known(head.versions)
    return {**NEWEST, **(head.request_versions if job.upgrade else head.versions)}


def _generate(job: Job, versions: Versions) -> Generated:
    suite = load_suite(job, job.config, versions)
    models = job.selected_models(suite.models, list(suite.method.baselines))
    if job.bare and job.models is None and not models:
        raise BenchlockError("the suite lists no `providers`: name a model with --models")
    _check_configuration(job, models, versions[TEMPLATES])
    scenarios = suite.scenarios.only(job.only) if job.only else suite.scenarios
    selected = Proposal(
        _plan(job, job.config, suite, scenarios, models, versions), scenarios, suite
    )
    if job.is_draft:
        return Generated(selected, selected)
    written = job.written
    # An agent's task holds the help text of each condition.
    read_by_suite = ("suite", "options", *(["conditions"] if suite.environment else []))
    if any(getattr(written, key) != getattr(job.config, key) for key in read_by_suite):
        suite = load_suite(job, written, versions)
    models = written.models or {name: model_named(job.project, name) for name in suite.models}
    plan = _plan(job, written, suite, suite.scenarios, models, versions)
    return Generated(Proposal(plan, suite.scenarios, suite), selected)


def _check_configuration(job: Job, models: Mapping[str, ModelConfig], version: int) -> None:
    compose.check_files(job.project, job.written.name, [*job.written.models, *models], version)
    for name, model in models.items():
        if fault := model.address_fault():
            key, cause = fault
            misread(f"{job.source_of('models', name, key)}: {cause}", version)


def _repeats(job: Job, config: Config, suite: Suite, scenarios: Scenarios) -> int:
    repeats = config.repeats or suite.repeats
    if repeats > 1 and repeats * len(scenarios) > _MOST_TRIALS:
        head = job.store.history().head
        if not (head and head.request.repeats == repeats and job.store.is_bound()):
            where = job.source_of("repeats") if config.repeats else f"{config.suite}: repeat"
            raise BenchlockError(
                f"{where}: {repeats:,} repeats of {counted(len(scenarios), 'scenario')} are more "
                f"than the {_MOST_TRIALS:,} trials that a run can hold; lower it"
            )
    return repeats


def _warn_of_idle_overrides(job: Job, models: Mapping[str, PlannedModel]) -> None:
    """A model's own setting wins, so such a run would be paid for and send nothing new."""
    before, after = job.written.generation.written(), job.config.generation.written()
    changed = {key for key in after if after[key] != before.get(key)}
    for name, model in models.items():
        for key in sorted(changed & set(model.generation)):
            note(
                f"warning: {name} sets its own {key}, so the override does not reach it; "
                f"use models.{name}.generation.{key}"
            )


def load_suite(job: Job, config: Config, versions: Versions | None = None) -> Suite:
    try:
        path = loading.locate(job.project, config.suite)
    except BenchlockError as error:
        file = f"conf/experiment/{config.name}.yaml"
        source = file if config.suite == job.written.suite else "the override of suite"
        raise BenchlockError(f"{source}: {error}") from None
    folder = path if path.is_dir() else path.parent
    # Once a plan binds, it can be rebuilt on a machine that lacks the tool under test.
    pinned = not job.is_draft and config.suite == job.written.suite and job.store.is_bound()
    head = job.store.history().head if pinned else None
    request = SuiteRequest(
        path=path,
        options=config.options,
        dev=job.dev,
        sandbox=config.sandbox,
        hidden=(job.project.root, job.project.home, folder),
        conditions=list(_conditions(job, config, folder).values()),
        tool=head.request.tool if head else None,
        versions=versions or versions_for(job),
    )
    return loading.load(request)


def _plan(
    job: Job,
    config: Config,
    suite: Suite,
    scenarios: Scenarios,
    models: Mapping[str, ModelConfig],
    versions: Versions,
) -> Plan:
    conditions = _conditions(job, config, suite.folder) or dict(suite.conditions)
    constrained = [name for name, condition in conditions.items() if condition.constrained]
    if constrained and not suite.answer_schema:
        raise BenchlockError(
            f"conditions.{constrained[0]}.constrained needs a `schema` in the suite"
        )
    if taken := sorted(set(models) & set(suite.method.baselines)):
        raise BenchlockError(f"models.{taken[0]}: a baseline has that name")
    sandbox = config.sandbox.model_dump(include=_FROZEN_SANDBOX_KEYS, exclude_defaults=True)
    parts = [part for part in REQUEST_PARTS if suite.environment or part != SHELL_LOOP]
    request = Requests(
        scenarios=scenarios.sent_hash,
        repeats=_repeats(job, config, suite, scenarios),
        generation={"max_tokens": config.generation.max_tokens, **config.generation.written()},
        models={name: _planned(model) for name, model in sorted(models.items())},
        conditions=conditions or {NO_CONDITION: Condition()},
        answer_schema=suite.answer_schema if constrained else None,
        max_turns=config.max_turns if suite.environment else None,
        tool=suite.tool,
        sandbox=sandbox if suite.environment else {},
        versions={part: versions[part] for part in parts if versions[part] > 1},
    )
    scoring = Scoring(
        labels=scenarios.labels_hash,
        max_lost=config.max_lost,
        method=suite.method,
        decoding=versions[DECODING],
    )
    return Plan(
        experiment=config.name,
        kind=suite.kind,
        request=request,
        scoring=scoring,
        forked_from=config.forked_from,
    )


def _planned(model: ModelConfig) -> PlannedModel:
    frozen = {name: getattr(model, name) for name in PlannedModel.model_fields}
    return PlannedModel(**{**frozen, "generation": model.generation.written()})


def _conditions(job: Job, config: Config, suite_folder: Path) -> dict[str, Condition]:
    conditions = {}
    for name, written in sorted(config.conditions.items()):
        condition = written or ConditionConfig()
        texts = [condition.system]
        if file := condition.system_file:
            beside_suite = suite_folder / file
            texts.append(
                read_text(beside_suite if beside_suite.exists() else job.project.root / file)
            )
        conditions[name] = Condition(
            system="\n\n".join(text.strip() for text in texts if text) or None,
            constrained=condition.constrained,
            generation=condition.generation.written(),
            help_mode=condition.help_mode,
        )
    return conditions
