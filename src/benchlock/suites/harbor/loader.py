"""From a folder of tasks to a suite. No task is run, and no sandbox is needed."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import partial
from typing import Annotated, TypeVar

from pydantic import Field

from benchlock.core.documents import Typed, validated
from benchlock.core.errors import BenchlockError
from benchlock.core.scenario import Scenario
from benchlock.core.task import HarborTask
from benchlock.core.versions import Versions
from benchlock.core.wording import listed
from benchlock.sandbox import SandboxSettings
from benchlock.store.plan import NOP, ORACLE, RECORDED, Component, Method
from benchlock.store.scenarios import Scenarios
from benchlock.suites.harbor.assembly import assemble
from benchlock.suites.harbor.cheats import CHEATS
from benchlock.suites.harbor.contents import suite_files
from benchlock.suites.harbor.environment import BUBBLEWRAP, HarborEnvironment
from benchlock.suites.harbor.recipe import NeedsContainerError, read_recipe
from benchlock.suites.harbor.rules import broken_rules
from benchlock.suites.harbor.task import SOLUTION, TaskFolder, find_tasks
from benchlock.suites.loading import assembled_suite
from benchlock.suites.suite import SHELL_SETTINGS, Suite, SuiteRequest

T = TypeVar("T")

MAX_TURNS = 100
SYSTEM = "You work in a Linux shell. Each command starts in the task's working folder."


class Options(Typed):
    """An experiment's `options:` key."""

    exclude: list[str] = []
    """Ids to leave out. `*` and `?` match as in a shell."""
    pass_at: float | Annotated[dict[str, float], Field(min_length=1)] = 1.0
    """The reward that passes. A number applies to the key `reward` or, if there is none, to every
    key. A map such as `{tests: 1, style: 0.5}` names the keys."""
    keep_processes: bool | None = None
    """Leaves the agent's processes running for the verifier, where they could read the tests and
    write a reward. By default true, as in Harbor, but false for the bundled tasks."""


def load(request: SuiteRequest) -> Suite:
    options = validated(Options, dict(request.options), "options")
    if suite := assembled_suite(request.path):
        tasks = _without(options.exclude, assemble(suite, request.path))
        own = {suite / name for name in suite_files(suite)}
    else:
        folders = _without(options.exclude, find_tasks(request.path))
        tasks = {name: TaskFolder.read(name, each) for name, each in folders.items()}
        own = {task.folder / name for task in tasks.values() for name in task.files}
    if request.versions["harbor"] == 1 and not options.keep_processes:
        # Its plans never kept processes unasked, and hash a `false` like no option at all.
        options = options.model_copy(update={"keep_processes": None})
    scenarios = Scenarios.collect(_scenario(task, options) for task in tasks.values())
    hidden = [*request.hidden, *filter(None, [suite])]
    environment = partial(HarborEnvironment, tasks, request.sandbox, hidden, dict(request.versions))
    folder = suite or request.path
    beside = set(folder.glob("*.md")) - own  # such as a condition's `system_file`
    return Suite(
        kind="harbor",
        scenarios=scenarios,
        method=_method(list(tasks.values()), request.versions),
        folder=folder,
        files=sorted(own | beside),
        unread=beside,
        warnings=list(_warnings(list(tasks.values()), request.sandbox)),
        environment=environment,
        uses=SHELL_SETTINGS,
        rules=partial(broken_rules, tasks),
        cheats=list(CHEATS),
    )


def _without(patterns: Sequence[str], tasks: Mapping[str, T]) -> dict[str, T]:
    matches = {each: [name for name in tasks if fnmatchcase(name, each)] for each in patterns}
    if unused := [pattern for pattern, found in matches.items() if not found]:
        raise BenchlockError(f"options.exclude: no task's folder matches {listed(unused)}")
    left_out = {name for found in matches.values() for name in found}
    return {name: task for name, task in tasks.items() if name not in left_out}


def _scenario(task: TaskFolder, options: Options) -> Scenario:
    words = {key: each for key, each in task.manifest.metadata.items() if isinstance(each, str)}
    # Only what is set counts in the hash.
    unusual = options.model_dump(include={"keep_processes"}, exclude_none=True)
    return Scenario(
        id=task.id,
        system=SYSTEM,
        prompt=task.instruction,
        target=options.pass_at,
        inputs=task.rules.inputs,
        slices={name: words[name] for name in task.rules.slices if name in words},
        cluster=words.get(task.rules.cluster) if task.rules.cluster else None,
        task=HarborTask(name=task.name, digest=task.digest, max_turns=MAX_TURNS, **unusual),
    )


def _method(tasks: Sequence[TaskFolder], versions: Versions) -> Method:
    names = [NOP] if _without_solution(tasks) else [ORACLE, NOP]
    names += (name for task in tasks for name in task.rules.controls)
    return Method(
        scorer=Component(name="harbor", version=versions["harbor"]),
        baselines={name: Component(name=RECORDED) for name in names},
        checks={"claims_success": versions["claims_success"]},
    )


def _without_solution(tasks: Sequence[TaskFolder]) -> list[str]:
    """Tasks with no solution to run. One with controls is not listed, so its oracle fails."""
    return [task.id for task in tasks if SOLUTION not in task.files and not task.rules.controls]


def _warnings(tasks: Sequence[TaskFolder], sandbox: SandboxSettings) -> Iterator[str]:
    if unproven := _without_solution(tasks):
        yield f"the suite has no oracle and is unproven, as {SOLUTION} is absent from " + listed(
            unproven
        )
    online = [task.id for task in tasks if "public" in task.manifest.network_modes]
    if online and not sandbox.network:
        yield f"Harbor gives {listed(online)} a network; here that takes sandbox.network=true"
    own = "{}.{}".format(*sys.version_info)
    others = [task.id for task in tasks if _python_of(task) not in (own, None)]
    if others and sandbox.engine in ("auto", BUBBLEWRAP):
        yield f"bubblewrap would run {listed(others)} on Python {own}, unlike their Dockerfiles"


def _python_of(task: TaskFolder) -> str | None:
    with suppress(NeedsContainerError):
        return read_recipe(task).python
    return None
