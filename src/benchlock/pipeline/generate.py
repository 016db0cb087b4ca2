"""Stage 1: from a suite and an experiment's file to the plan that they describe today."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from benchlock.config import compose
from benchlock.config.schema import Config, ModelConfig
from benchlock.core.console import misread, note, warn
from benchlock.core.errors import BenchlockError
from benchlock.core.hashing import digest, short
from benchlock.core.versions import (
    CASES,
    DECODING,
    ENCODING,
    NEWEST,
    SANDBOX,
    SHELL_LOOP,
    TEMPLATES,
    Versions,
)
from benchlock.core.wording import counted, listed
from benchlock.models.application import Application
from benchlock.models.gateway.rules import FORMATS
from benchlock.pipeline.job import Job, model_named
from benchlock.pipeline.local_models import weights_of
from benchlock.pipeline.proposal import (
    Generated,
    Proposal,
    conditions_of,
    load_suite,
    versions_for,
    wordings_of,
)
from benchlock.pipeline.subjects import address_of, has_judged_elsewhere, is_readdressed
from benchlock.pipeline.vetting.agents import vet_agents
from benchlock.sandbox.settings import SandboxSettings
from benchlock.scorers.built_in import IMPORTED, diagnostic
from benchlock.scorers.judge import rubric_faults
from benchlock.scorers.templated import columns_used
from benchlock.store.plan import (
    REQUEST_PARTS,
    Condition,
    Method,
    Plan,
    PlannedModel,
    Requests,
    Scoring,
)
from benchlock.store.runs import NO_CONDITION
from benchlock.store.scenarios import Scenarios
from benchlock.suites.battery import gathered
from benchlock.suites.suite import Suite

# All that version 1 of `sandbox` froze, for answers that are run and for agents.
_FOR_ANSWERS = {"network", "image", "pass_env"}
_FOR_AGENTS = {*_FOR_ANSWERS, "command_timeout_s", "max_output_bytes"}
_MOST_TRIALS = 10_000_000
# For a used model whose file states none. The experiment's settings are for the models under test.
_USED_MAX_TOKENS = 4096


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
    _check_rubrics(job, generated.selected)
    return generated


def _generate(job: Job, versions: Versions) -> Generated:
    suite = load_suite(job, job.config, versions)
    models = job.selected_models(suite.models, list(suite.method.baselines))
    if job.bare and job.models is None and not models:
        raise BenchlockError("the suite lists no `providers`: name a model with --models")
    _check_configuration(job, models, versions[TEMPLATES])
    scenarios = suite.scenarios.only(job.scope.only) if job.scope.only else suite.scenarios
    if job.scope.sample:
        from benchlock.pipeline.calling.pilot import sampled  # It loads all of the call stage.

        scenarios = sampled(scenarios, job.scope.sample, is_battery=bool(suite.members))
    is_unplanned = job.scope.purpose is not None
    plan = plan_of(job, job.config, suite, scenarios, models, versions, is_unplanned)
    selected = Proposal(plan, scenarios, suite)
    against = (each.scorer.against for each in plan.scoring.method.members if models)
    if absent := {name: job.model(name) for name in against if name and name not in models}:
        theirs = plan_of(job, job.config, suite, scenarios, absent, versions)
        selected = replace(selected, references=theirs.request.models)
    _check_uses(job, selected.plan, versions[TEMPLATES])
    if doubts := vet_agents(job.config, models, selected.plan, scenarios):
        selected = replace(selected, suite=replace(suite, warnings=[*suite.warnings, *doubts]))
    # Neither a draft nor a pilot freezes the file's own plan, whose suite may need the hub.
    if job.scope.is_draft or (job.scope.is_subset and job.store.history().head is None):
        return Generated(selected, selected)
    written = job.written
    # A task holds the tool's help for each condition.
    read_by_suite = ("suite", "options", *(["conditions"] if suite.tool else []))
    is_reworded = wordings_of(written) != wordings_of(job.config)
    if is_reworded or any(
        getattr(written, key) != getattr(job.config, key) for key in read_by_suite
    ):
        try:
            suite = load_suite(job, written, versions)
        except BenchlockError as error:
            raise BenchlockError(
                f"the plan is conf/experiment/{written.name}.yaml without the overrides, and that "
                f"cannot be loaded: {error}. Write them into the file, or run them with --draft"
            ) from None
    models = written.models or {name: model_named(job.project, name) for name in suite.models}
    plan = plan_of(job, written, suite, suite.scenarios, models, versions)
    return Generated(Proposal(plan, suite.scenarios, suite), selected)


def _check_configuration(job: Job, models: Mapping[str, ModelConfig], version: int) -> None:
    compose.check_files(job.project, job.written.name, [*job.written.models, *models], version)
    for name, model in models.items():
        is_overridden = job.source_of("models", name, "base_url").startswith("the override")
        if model.base_url and model.base_url_env and is_overridden:
            raise BenchlockError(
                f"{name} takes its address from {model.base_url_env}, so an override of `base_url` "
                f"would not reach it; add models.{name}.base_url_env=null"
            )
        if fault := model.address_fault():
            key, cause = fault
            misread(f"{job.source_of('models', name, key)}: {cause}", version)


def _check_uses(job: Job, plan: Plan, version: int) -> None:
    names = sorted({name for model in plan.request.models.values() for name in model.uses})
    for name, change in job.config.uses.items():
        where = job.source_of("uses", name)
        if name not in names and change != job.written.uses.get(name):
            raise BenchlockError(f"{where}: nothing uses it; used are: {listed(names) or 'none'}")
        if isinstance(change, dict) and change.get("base_url") and job.used(name).base_url_env:
            raise BenchlockError(f"{where}: `base_url` needs uses.{name}.base_url_env=null too")
    direct = plan.request.solver.uses if plan.request.solver else ()
    for name in (each for each in names if each not in direct):
        if (provider := job.used(name).provider) not in FORMATS:
            raise BenchlockError(
                f"uses: {name} has `provider: {provider}`, and the gateway serves only "
                f"{listed(list(FORMATS))}; put it behind a server, or name another model"
            )
    keys = {key for name in names for key in job.used(name).secret_variables}
    if passed := keys & {*job.config.sandbox.pass_env}:
        raise BenchlockError(
            f"sandbox.pass_env would give away the key of a used model: remove {min(passed)}"
        )
    if names:
        _check_configuration(job, {name: job.used(name) for name in names}, version)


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
        if changed and model.provider in ("python", "http"):
            ways = [f"+uses.{used}.generation.{min(changed)}" for used in job.model(name).uses]
            note(
                f"warning: {name} is given no `generation` settings, so the override does not "
                "reach it" + f"; use {' or '.join(ways)}" * bool(ways)
            )
            continue
        for key in sorted(changed & set(model.generation)):
            own = f"models.{name}.generation.{key}"
            is_idle = all(key in each.generation for each in models.values())
            if is_idle and not job.source_of(*own.rsplit(".", 1)).startswith("the override"):
                raise BenchlockError(f"{name} sets its own {key}, so override {own} instead")
            note(
                f"warning: {name} sets its own {key}, so the override does not reach it; use {own}"
            )


def _check_rubrics(job: Job, proposal: Proposal) -> None:
    """Like a prompt, a rubric must not show a judge a value as Python spells it."""
    plan, store = proposal.plan, job.store
    if fault := next(rubric_faults(plan.scoring.method, proposal.scenarios), None):
        # A plan that binds keeps its verdicts, so it can only be warned of.
        if not (store.is_bound() and store.history().version_of(plan) is not None):
            raise BenchlockError(fault)
        warn(fault)


def plan_of(
    job: Job,
    config: Config,
    suite: Suite,
    scenarios: Scenarios,
    models: Mapping[str, ModelConfig],
    versions: Versions,
    is_unplanned: bool = False,
) -> Plan:
    conditions = conditions_of(job, config, suite.folder) or dict(suite.conditions)
    constrained = [name for name, condition in conditions.items() if condition.constrained]
    if constrained and suite.members:
        raise BenchlockError(
            f"conditions.{constrained[0]}.constrained sends one `schema`, so it is for one suite"
        )
    if constrained and not suite.answer_schema:
        raise BenchlockError(
            f"conditions.{constrained[0]}.constrained needs a `schema` in the suite"
        )
    if models and suite.method.scorer.name == IMPORTED:
        raise BenchlockError(
            f"`scorer: {IMPORTED}` keeps a log's own scores, and could not score a call to "
            f"{min(models)}; name another scorer in suite.yaml"
        )
    if taken := sorted(set(models) & set(suite.method.baselines)):
        raise BenchlockError(f"models.{taken[0]}: a baseline has that name")
    sandbox = _frozen_sandbox(job, config, versions, _FOR_AGENTS)
    applies = {SHELL_LOOP: SHELL_LOOP in suite.uses, CASES: suite.kind == "questions"}
    parts = [part for part in REQUEST_PARTS if applies.get(part, True)]
    of_agents = [name for each in conditions.values() if each.agent for name in each.agent.uses]
    of_solver = suite.solver.uses if suite.solver else []
    request = Requests(
        scenarios=scenarios.sent_hash,
        sends=scenarios.uses,
        repeats=_repeats(job, config, suite, scenarios),
        generation={"max_tokens": config.generation.max_tokens, **config.generation.written()},
        stated=_stated_settings(job, config) if "generation" in scenarios.uses else [],
        models={
            name: _with_uses(
                job, config, _under_test(job, name, model), [*model.uses, *of_agents, *of_solver]
            )
            for name, model in sorted(models.items())
        },
        conditions=conditions or {NO_CONDITION: Condition()},
        answer_schema=suite.answer_schema if constrained else None,
        max_turns=config.max_turns if "max_turns" in suite.uses else None,
        tool=suite.tool,
        solver=suite.solver,
        sandbox=sandbox if "sandbox" in suite.uses else {},
        versions={part: versions[part] for part in parts if versions[part] > 1},
    )
    if _repeats_a_seed(request) and not _repeats_a_seed(_frozen_request(job)):
        # Older encodings send every repeat one seed. Only a plan that did so already goes on.
        newest = request.versions | {ENCODING: NEWEST[ENCODING]}
        request = request.model_copy(update={"versions": newest})
    method = _method(job, config, suite, versions, is_unplanned)
    known = sorted({*models, *config.models, *suite.models})
    for against in (each.scorer.against for each in method.members if known):
        if against and against not in known:
            raise BenchlockError(
                f"scorer.against: {against} is not one of the experiment's models, which are "
                f"{listed(known)}; name one of them, or add it"
            )
    scoring = Scoring(
        labels=scenarios.labels_hash,
        max_lost=config.max_lost,
        method=method,
        decoding=versions[DECODING],
        sources=dict(sorted(suite.sources.items())),
    )
    return Plan(
        experiment=config.name,
        kind=suite.kind,
        request=request,
        scoring=scoring,
        forked_from=config.forked_from,
    )


def _stated_settings(job: Job, config: Config) -> list[str]:
    """Those of `generation` that come from the experiment or an override, and are no default."""
    in_file, written = compose.stated_settings(job.project, config.name), job.written.generation
    return sorted(
        key
        for key, value in config.generation.written().items()
        if key in in_file
        or value != getattr(written, key)
        or (config is not job.written and "override" in job.source_of("generation", key).split())
    )


def _method(
    job: Job, config: Config, suite: Suite, versions: Versions, is_unplanned: bool
) -> Method:
    """The suite's, with what only the experiment knows: its judges, and where answers are run."""
    if suite.members:
        return gathered(
            {
                name: each.model_copy(
                    update={
                        "method": _method(job, config, suite.members[name], versions, is_unplanned)
                    }
                )
                for name, each in suite.method.suites.items()
            }
        )
    diagnostics = dict(suite.method.diagnostics)
    for name, written in config.diagnostics.items():
        where = job.source_of("diagnostics", name)
        if name in diagnostics:
            raise BenchlockError(f"{where}: the suite has a diagnostic of that name")
        diagnostics[name] = diagnostic(written, versions, where)
        if unknown := columns_used([diagnostics[name]]) - set(next(iter(suite.scenarios)).inputs):
            raise BenchlockError(
                f"{where}: the scenarios have no {min(unknown)}; a suite.yaml keeps it if its "
                "`columns` list it"
            )
    method = suite.method.model_copy(update={"diagnostics": diagnostics})
    names = sorted({each.judge for each in method.components if each.judge})
    if users := [name for name in names if job.judge(name, config).uses]:
        raise BenchlockError(
            f"the judge {users[0]} has `uses`, which only an application under test can have: "
            "judge with the model itself"
        )
    sandbox = _frozen_sandbox(job, config, versions, _FOR_ANSWERS)
    return method.model_copy(
        update={
            "judges": {name: _placed_judge(job, config, name, is_unplanned) for name in names},
            "sandbox": sandbox if method.runs_answers else {},
        }
    )


def _frozen_sandbox(
    job: Job, config: Config, versions: Versions, first: set[str]
) -> dict[str, Any]:
    """Any setting can decide a verdict. The engine is the machine's, and each run notes its own."""
    settings = config.sandbox.model_dump(exclude={"engine"})
    # An older plan lacks the other keys, but an override of one must still make another plan.
    usual = (job.written.sandbox if versions[SANDBOX] == 1 else SandboxSettings()).model_dump()
    usual |= SandboxSettings().model_dump(include=first)
    frozen = {key: value for key, value in settings.items() if value != usual[key]}
    # A mount names a folder of somebody's machine, and plans are published.
    return frozen | ({"mounts": short(digest(frozen["mounts"]))} if "mounts" in frozen else {})


def _frozen_request(job: Job) -> Requests | None:
    head = job.store.history().head
    return head.request if head else None


def _repeats_a_seed(request: Requests | None) -> bool:
    if request is None or request.repeats == 1:
        return False
    settings = [request.generation, *(each.generation for each in request.conditions.values())]
    settings += (
        part for each in request.models.values() for part in (each.generation, each.extra_body)
    )
    return any(each.get("seed") is not None for each in settings)


def _under_test(job: Job, name: str, model: ModelConfig) -> PlannedModel:
    """An application's files belong to its run. A plan of format 2 holds some, and keeps them."""
    request = _frozen_request(job) if model.function else None
    frozen = request.models.get(name) if request else None
    if not (frozen and frozen.source and frozen.function == model.function):
        return _planned(job, model, {})
    return _planned(job, model, frozen.source) if job.store.is_bound() else _judge(job, model)


def _with_uses(job: Job, config: Config, model: PlannedModel, names: list[str]) -> PlannedModel:
    def used(name: str) -> PlannedModel:
        planned = _planned(job, job.used(name, config), {})
        generation = {"max_tokens": _USED_MAX_TOKENS, **planned.generation}
        return planned.model_copy(update={"generation": generation})

    return model.model_copy(update={"uses": {name: used(name) for name in sorted(names)}})


def _placed_judge(job: Job, config: Config, name: str, is_unplanned: bool) -> PlannedModel:
    """At another address it is another judge, so it makes another scoring."""
    model = job.judge(name, config)
    judge = _judge(job, model)
    if is_readdressed(job, name, model) or (
        is_unplanned and has_judged_elsewhere(job, name, judge)
    ):
        return judge.model_copy(update={"address": address_of(model)})
    return judge


def _judge(job: Job, model: ModelConfig) -> PlannedModel:
    application = Application.at(job.project.root, model.function) if model.function else None
    return _planned(job, model, dict(application.source) if application else {})


def _planned(job: Job, model: ModelConfig, source: dict[str, str]) -> PlannedModel:
    frozen = {name: value for name, value in model if name in PlannedModel.model_fields}
    frozen |= {"generation": model.generation.written(), "uses": {}, "source": source}
    if not model.uses:
        del frozen["max_calls"], frozen["max_request_bytes"]
    return PlannedModel(**frozen, weights=weights_of(job, model))
