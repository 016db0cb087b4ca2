"""Choosing an engine for a set of tasks, and setting up a task's sandbox on it."""

import platform
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from benchlock.core.errors import BenchlockError
from benchlock.core.scenario import Scenario
from benchlock.core.task import HarborTask
from benchlock.core.transcript import Observation
from benchlock.core.versions import Versions
from benchlock.core.wording import listed
from benchlock.sandbox import (
    Layout,
    SandboxError,
    SandboxSettings,
    build_image,
    choose_engine,
    image_workdir,
    open_sandbox,
)
from benchlock.sandbox.images import DEFAULT_IMAGE
from benchlock.suites.harbor.recipe import NeedsContainerError, read_recipe
from benchlock.suites.harbor.task import DOCKERFILE, VERIFIER, TaskFolder
from benchlock.suites.harbor.variables import filled, host_variables
from benchlock.suites.harbor.venvs import environment_for, python_folders
from benchlock.suites.harbor.workspace import TRIAL_FOLDERS, HarborWorkspace

BUBBLEWRAP = "bubblewrap"
_COMPOSE = {f"environment/docker-compose.{ending}" for ending in ("yaml", "yml")}


@dataclass(frozen=True)
class _Setup:
    layout: Layout
    contents: Mapping[str, dict[str, str]]
    """The task's files to put in each folder."""


@dataclass
class HarborEnvironment:
    tasks: Mapping[str, TaskFolder]
    settings: SandboxSettings
    hidden: Sequence[Path]
    versions: Versions
    engine: str = ""
    """Set by `preflight`."""
    _images: dict[str, tuple[str, str]] = field(default_factory=dict, init=False)

    def __getstate__(self) -> dict[str, Any]:
        """Another machine builds its own images."""
        return vars(self) | {"_images": {}}

    def preflight(self, scenarios: Iterable[Scenario]) -> None:
        tasks = [self.tasks[scenario.id] for scenario in scenarios]
        if refusals := list(filter(None, map(refusal, tasks))):
            raise BenchlockError(
                f"{listed(refusals, 5, '; ')}. Leave such tasks out with options.exclude"
            )
        for task in tasks:
            manifest = task.manifest
            for table in (manifest.environment.env, manifest.verifier.env, manifest.solution.env):
                filled(task, table, self.settings.pass_env)
        self.engine = self._choose_engine(tasks)
        for task in tasks:
            self._setup(task)

    @contextmanager
    def open(self, scenario: Scenario, mounts: Sequence[str] = ()) -> Iterator[HarborWorkspace]:
        task, frozen = self.tasks[scenario.id], scenario.task
        assert isinstance(frozen, HarborTask)
        setup = self._setup(self._unchanged(task, frozen.digest))
        settings = self._settings_for(task).mounting(mounts)
        with open_sandbox(self.engine, settings, setup.layout) as sandbox:
            is_harbors, keep = self._has_harbor_limits(task), frozen.keep_processes
            workspace = HarborWorkspace(
                task,
                sandbox,
                self.settings.pass_env,
                keep_processes=is_harbors if keep is None else keep,
                total_s=task.manifest.agent.timeout_sec if is_harbors else None,
                command_s=settings.command_timeout_s,
            )
            workspace.prepare(setup.contents, guards_verifier=self.versions["harbor"] > 1)
            if self.engine == BUBBLEWRAP:
                workspace.facts.append(Observation("python", platform.python_version()))
            yield workspace

    def redact(self, text: str) -> str:
        """Tracebacks name the host's Python. Both names lead to the same files inside."""
        for host, alias in python_folders().items() if self.engine == BUBBLEWRAP else ():
            text = _without_cut_path(text.replace(str(host), alias), str(host))
        return text

    def _unchanged(self, task: TaskFolder, digest: str) -> TaskFolder:
        try:
            if task.present_digest() == digest:
                return task
        except BenchlockError as error:
            raise SandboxError(str(error)) from None
        raise SandboxError(f"the files of {task.id} changed after the run began")

    def _choose_engine(self, tasks: Sequence[TaskFolder]) -> str:
        settings = self.settings
        if settings.engine == "host":
            raise BenchlockError(
                "sandbox.engine=host cannot run Harbor tasks, which need /tests and /logs: "
                "use bubblewrap, podman or docker"
            )
        obstacle = next(filter(None, map(_obstacle, tasks)), None)
        if obstacle is None:
            return choose_engine(settings)
        if settings.engine == BUBBLEWRAP:
            raise BenchlockError(f"{obstacle}: set sandbox.engine to podman or docker")
        try:
            return choose_engine(settings.model_copy(update={"image": DEFAULT_IMAGE}))
        except BenchlockError as error:
            raise BenchlockError(f"{obstacle}. {str(error).partition(' `sandbox.')[0]}") from None

    def _settings_for(self, task: TaskFolder) -> SandboxSettings:
        manifest, settings = task.manifest, self.settings
        not_the_agents = host_variables(manifest.verifier.env) | host_variables(
            manifest.solution.env
        )
        aliases = python_folders() if self.engine == BUBBLEWRAP else {}
        changes: dict[str, object] = {
            "network": settings.network and manifest.network_modes == {"public"},
            "pass_env": [name for name in settings.pass_env if name not in not_the_agents],
            "mounts": [*settings.mounts, *(f"{host}:{alias}" for host, alias in aliases.items())],
        }
        if self._has_harbor_limits(task):
            own = {"command_timeout_s": manifest.agent.timeout_sec, **manifest.environment.limits}
            chosen = settings.model_dump(exclude_defaults=True)
            changes |= {name: each for name, each in own.items() if each and name not in chosen}
        return settings.model_copy(update=changes)

    def _has_harbor_limits(self, task: TaskFolder) -> bool:
        return self.versions["harbor"] > 1 and task.rules.has_harbor_limits

    def _setup(self, task: TaskFolder) -> _Setup:
        environment = task.manifest.environment
        env = filled(task, environment.env, self.settings.pass_env)
        common = Layout(writable=TRIAL_FOLDERS, env=env, hidden=self.hidden)
        if self.engine == BUBBLEWRAP:
            recipe = read_recipe(task)
            packages = environment_for(recipe.requirements, environment.build_timeout_sec)
            layout = replace(
                common,
                workdir=recipe.workdir,
                writable=[*TRIAL_FOLDERS, *recipe.folders],
                read_only=list(python_folders()),
                path=[str(packages / "bin")],
                env=recipe.env | env,
            )
            return _Setup(layout, {folder: recipe.files_in(folder) for folder in recipe.folders})
        image, usual_workdir = self._image(task)
        layout = replace(common, image=image, workdir=environment.workdir or usual_workdir)
        # With no Dockerfile to copy them, the environment's files are laid over the image's.
        loose = {} if DOCKERFILE in task.files else task.under("environment")
        return _Setup(layout, {layout.workdir: loose})

    def _image(self, task: TaskFolder) -> tuple[str, str]:
        """With its working folder. Both are kept, as asking the engine is slow."""
        if task.id not in self._images:
            environment = task.manifest.environment
            if not (image := environment.docker_image):
                with task.build_context() as context:
                    image = build_image(self.engine, context, environment.build_timeout_sec)
            self._images[task.id] = image, image_workdir(self.engine, image)
        return self._images[task.id]


def _without_cut_path(text: str, path: str) -> str:
    """Output that was cut short may end in the middle of the path."""
    starts = (path[:length] for length in range(len(path), len("/home/"), -1))
    return text.removesuffix(next(filter(text.endswith, starts), ""))


def _obstacle(task: TaskFolder) -> str | None:
    try:
        read_recipe(task)
    except NeedsContainerError as reason:
        return f"{task.id} needs a container, because {reason}"
    return None


def refusal(task: TaskFolder) -> str | None:
    """Why Benchlock cannot run the task on any engine."""
    if features := list(_unsupported(task)):
        return f"{task.id} needs {' and '.join(features)}, which Benchlock does not support"
    if VERIFIER not in task.files:
        return f"{task.id} has no {VERIFIER}"
    if DOCKERFILE not in task.files and not task.manifest.environment.docker_image:
        return f"{task.id} has neither {DOCKERFILE} nor a docker_image"
    return None


def _unsupported(task: TaskFolder) -> Iterator[str]:
    manifest = task.manifest
    environment, verifier = manifest.environment, manifest.verifier
    features = {
        "Docker Compose": _COMPOSE.intersection(task.files),
        "a GPU": environment.gpus,
        "a TPU": environment.tpu,
        "several steps": manifest.steps,
        "Windows": environment.os.lower() == "windows",
        "a separate verifier container": verifier.environment_mode == "separate"
        or verifier.environment is not None,
        "verifier.collect": verifier.collect,
        "MCP servers": environment.mcp_servers,
        "a prior trajectory": "trajectory.json" in task.files,
        "a network allowlist": "allowlist" in manifest.network_modes,
        "a network in one phase only": manifest.network_modes == {"public", "no-network"},
        "a user other than the image's": {manifest.agent.user, verifier.user}
        - {None, *_names_of_image_user(task)},
    }
    return (name for name, needed in features.items() if needed)


def _names_of_image_user(task: TaskFolder) -> list[str]:
    dockerfile = task.text(DOCKERFILE) if DOCKERFILE in task.files else ""
    return re.findall(r"(?im)^\s*USER\s+([^\s:]+)", dockerfile)[-1:] or ["root", "0"]
