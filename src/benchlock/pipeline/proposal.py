"""A plan that is not frozen yet, and the suite that it was made from."""

import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from benchlock.config.agents import agent_named, read_skills
from benchlock.config.schema import ConditionConfig, Config, SuiteItem
from benchlock.core.agents import Agent, SkillFile
from benchlock.core.console import misread
from benchlock.core.documents import read_text
from benchlock.core.errors import BenchlockError
from benchlock.core.files import replacing
from benchlock.core.versions import NEWEST, TEMPLATES, Versions, require_known
from benchlock.pipeline.job import Job
from benchlock.store.plan import Condition, Plan, PlannedModel
from benchlock.store.runs import Purpose
from benchlock.store.scenarios import Scenarios
from benchlock.store.store import Store
from benchlock.suites import battery, loading
from benchlock.suites.cases.links import is_link
from benchlock.suites.cells import case_bytes
from benchlock.suites.suite import Suite, SuiteRequest, Wording


@dataclass(frozen=True)
class Proposal:
    """A plan that is not frozen yet, with its scenarios."""

    plan: Plan
    scenarios: Scenarios
    suite: Suite | None = None
    """Absent where the proposal was read back from a file."""
    references: dict[str, PlannedModel] = field(default_factory=dict)
    """The models that `preference` sets answers against, if `--models` left them out."""

    def loaded(self, job: Job) -> Suite:
        return self.suite or load_suite(job, job.config)


@dataclass(frozen=True)
class Generated:
    written: Proposal
    """What the experiment's file describes. A draft, or a pilot before any freeze, has no other."""
    selected: Proposal
    """What this job runs, under its overrides and flags."""

    def write(self, folder: Path, recorded: Path) -> None:
        """Scenarios that the folder `recorded` has already are copied, and not encoded again."""
        for name, proposal in (("written", self.written), ("selected", self.selected)):
            proposal.plan.write(folder / f"{name}.json")
            own = recorded / proposal.plan.scenarios_name
            if own.exists():
                with replacing(folder / own.name) as scratch:
                    shutil.copyfile(own, scratch)
            else:
                proposal.scenarios.write(folder / own.name)

    @classmethod
    def read(cls, folder: Path) -> Self:
        plans = (Plan.read(folder / f"{name}.json") for name in ("written", "selected"))
        return cls(
            *(Proposal(plan, Scenarios.read(folder / plan.scenarios_name)) for plan in plans)
        )


def versions_for(job: Job) -> Versions:
    if (head := job.store.history().head) is None:
        return NEWEST
    require_known(head.versions)
    return {**NEWEST, **(head.request_versions if job.upgrade else head.versions)}


def load_suite(job: Job, config: Config, versions: Versions | None = None) -> Suite:
    # The plan stands in for files that are absent, but not for those that an override names.
    is_as_written = (config.suite, config.options) == (job.written.suite, job.written.options)
    store = job.store if is_as_written else None
    if isinstance(config.suite, str):
        return _load_one(job, config, versions, store)
    suites = {}
    for name, own in member_configs(job, config).items():
        try:
            suites[name] = _load_one(job, own, versions, store, name)
        except BenchlockError as error:
            raise BenchlockError(f"the suite {name}: {error}") from None
    weights = {each.called: each.weight for each in config.suite}
    return battery.combine(suites, weights, job.project.root)


def _load_one(
    job: Job, config: Config, versions: Versions | None, store: Store | None, member: str = ""
) -> Suite:
    assert isinstance(config.suite, str)
    try:
        path = loading.locate(job.project, config.suite)
    except BenchlockError as error:
        file = f"conf/experiment/{config.name}.yaml"
        source = file if config.suite in job.written.suites.values() else "the override of suite"
        raise BenchlockError(f"{source}: {error}") from None
    folder = path if path.is_dir() else path.parent
    # Once a plan binds, it can be rebuilt on a machine that lacks the tool under test.
    pinned = (
        not job.scope.is_draft
        and config.suite in job.written.suites.values()
        and job.store.is_bound()
    )
    head = job.store.history().head if pinned else None
    request = SuiteRequest(
        path=path,
        name=config.suite,
        member=member,
        store=store,
        options=config.options,
        dev=job.scope.purpose is Purpose.DEV,
        sandbox=config.sandbox,
        hidden=(job.project.root, job.project.home, folder),
        conditions=list(conditions_of(job, config, folder).values()),
        wordings=wordings_of(config),
        tool=head.request.tool if head else None,
        frozen_case_bytes=max(map(case_bytes, job.store.scenarios(head)))
        if head and "images" in head.request.sends
        else 0,
        versions=versions or versions_for(job),
    )
    return loading.load(request)


def member_configs(job: Job, config: Config) -> dict[str, Config]:
    """For each suite of a battery, the experiment as it would be with that suite alone."""
    assert not isinstance(config.suite, str)
    takes = {each.called: battery.options_of(job.project, each.suite) for each in config.suite}
    shared = [config.options, *(each.options for each in config.conditions.values() if each)]
    for key in (key for options in shared for key in options):
        if not any(test(key) for test in takes.values()):
            raise BenchlockError(f"options.{key}: no suite of the battery takes it")

    def alone(item: SuiteItem) -> Config:
        def own(options: dict[str, Any]) -> dict[str, Any]:
            return {key: value for key, value in options.items() if takes[item.called](key)}

        conditions = {
            name: each and each.model_copy(update={"options": own(each.options)})
            for name, each in config.conditions.items()
        }
        options = own(config.options) | item.options
        return config.model_copy(
            update={"suite": item.suite, "options": options, "conditions": conditions}
        )

    return {each.called: alone(each) for each in config.suite}


def wordings_of(config: Config) -> dict[str, Wording]:
    return {
        name: Wording(condition.prompt, condition.options)
        for name, condition in config.conditions.items()
        if condition and (condition.prompt or condition.options)
    }


def conditions_of(job: Job, config: Config, suite_folder: Path) -> dict[str, Condition]:
    conditions = {}
    for name, written in sorted(config.conditions.items()):
        condition = written or ConditionConfig()
        texts = [condition.system]
        if is_link(condition.system):
            where = job.source_of("conditions", name, "system")
            misread(f"{where}: name the file under `system_file`", versions_for(job)[TEMPLATES])
        if file := condition.system_file:
            beside_suite = suite_folder / file
            texts.append(
                read_text(beside_suite if beside_suite.exists() else job.project.root / file)
            )
        agent = agent_named(job.project, condition.agent) if condition.agent else None
        conditions[name] = Condition(
            system="\n\n".join(text.strip() for text in texts if text) or None,
            constrained=condition.constrained,
            generation=condition.generation.written(),
            help_mode=condition.help_mode,
            agent=agent,
            skills=_skills(job, name, condition.skills, agent, suite_folder),
        )
    return conditions


def _skills(
    job: Job, condition: str, path: str | None, agent: Agent | None, suite_folder: Path
) -> dict[str, SkillFile]:
    if path is None:
        return {}
    places = (root / Path(path).expanduser() for root in (suite_folder, job.project.root))
    if agent is None:
        fault = "skills need an `agent`; for Benchlock's own loop, use `system_file`"
    elif agent.skills_dir is None:
        fault = f"conf/agents/{agent.name}.yaml has no `skills_dir` to put them in"
    elif folder := next((place for place in places if place.is_dir()), None):
        return read_skills(folder)
    else:
        fault = f"there is no folder {path} in the suite or the project"
    raise BenchlockError(f"{job.source_of('conditions', condition, 'skills')}: {fault}")
