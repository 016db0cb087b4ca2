"""What one command or one DVC stage was asked to do."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from omegaconf import OmegaConf

from benchlock.config import compose
from benchlock.config.schema import Config, ModelConfig
from benchlock.core.documents import read_yaml, validated
from benchlock.core.errors import BenchlockError
from benchlock.core.project import BUNDLED, Project
from benchlock.core.variables import Variables, adopt, variables
from benchlock.store.ignoring import hide_keys
from benchlock.store.plan import NOP, ORACLE
from benchlock.store.runs import Purpose
from benchlock.store.store import Store
from benchlock.suites import loading


@dataclass(frozen=True)
class Scope:
    """What a command's flags make of its runs. It is settled once, at the way in."""

    purpose: Purpose | None = None
    """None leaves it to the plan: each run is then planned, or an override."""
    reason: str | None = None
    only: Sequence[str] = ()
    sample: int | None = None
    """The number of scenarios in a pilot."""
    reuses: bool = True

    @classmethod
    def of(
        cls, *, draft: bool, dev: bool, again: str | None, only: Sequence[str], sample: int | None
    ) -> Self:
        if again is not None and not again.strip():
            raise BenchlockError("--again needs a reason, which the report will show")
        if sample is not None and (type(sample) is not int or sample < 1):
            raise BenchlockError("--sample takes a number of scenarios, at least 1")
        flags = {
            Purpose.DEV: dev,
            Purpose.DRAFT: draft,
            Purpose.AGAIN: again,
            Purpose.FILTER: only or sample,
        }
        purpose = next((purpose for purpose, flag in flags.items() if flag), None)
        return cls(purpose, again or ("pilot" if sample else None), only, sample, again is None)

    @property
    def is_draft(self) -> bool:
        return self.purpose in (Purpose.DRAFT, Purpose.DEV)

    @property
    def is_subset(self) -> bool:
        return bool(self.only or self.sample)


@dataclass(frozen=True)
class Job:
    project: Project
    written: Config
    """The experiment's file as written, which is the plan."""
    config: Config
    """The same under the overrides."""
    overrides: Sequence[str] | None = ()
    """None inside a DVC stage, where params.yaml holds their result."""
    models: Sequence[str] | None = None
    scope: Scope = Scope()
    bare: bool = False
    """A suite was named by its path, with no experiment's file."""
    upgrade: bool = False
    """Score with the newest built-ins, whichever the plan froze."""
    merge: bool = False
    """Join amendments that were made side by side, in two clones or branches."""

    def __post_init__(self) -> None:
        keys = (name for model in self.config.models.values() for name in model.secret_variables)
        variables().conceal(*(variables().get(name, "") for name in keys))

    @classmethod
    def from_arguments(cls, arguments: Sequence[str], project: Project | None = None) -> Self:
        """From Hydra overrides, among which may be the path of a suite."""
        project = project or Project.find()
        adopt(Variables(project))
        hide_keys(project)
        paths = [each for each in arguments if "=" not in each and Path(each).exists()]
        overrides = [_from_here(project, each) for each in arguments if each not in paths[:1]]
        overrides, models = _chosen_models(project, overrides)
        chosen = [each.partition("=")[2] for each in overrides if each.startswith("experiment=")]
        if len(named := list(dict.fromkeys(chosen))) > 1:
            raise BenchlockError(
                f"this command takes one experiment, and was given {' and '.join(named)}: "
                "type it once for each"
            )
        if paths:
            return cls._bare(project, Path(paths[0]).resolve(), overrides, models)
        name = chosen[-1] if chosen else compose.current_experiment(project)
        overrides = [each for each in overrides if not each.startswith("experiment=")]
        pointer = project.suite_pointer(name)
        if pointer.is_file() and not project.experiment_file(name).exists():
            return cls._bare(project, Path(pointer.read_text()), overrides, models)
        written = compose.load(project, name)
        config = compose.load(project, name, overrides) if overrides else written
        return cls(project, written, config, models=models, overrides=overrides)

    @classmethod
    def _bare(
        cls, project: Project, path: Path, overrides: Sequence[str], models: Sequence[str] | None
    ) -> Self:
        base = [f"name='{_draft_name(path)}'", f"suite='{_quoted(path)}'"]
        config = compose.load(project, None, [*base, *overrides])
        return cls(project, config, config, overrides, models, Scope(Purpose.DRAFT), bare=True)

    @classmethod
    def from_params(cls) -> Self:
        """Inside a DVC stage, which may run in a throwaway copy of the project."""
        project = Project(Path.cwd(), Path(os.environ.get("DVC_ROOT", Path.cwd())))
        adopt(Variables(project))
        written = compose.load(project, compose.current_experiment(project))
        return cls(project, written, compose.load_params(project, written), overrides=None)

    @cached_property
    def store(self) -> Store:
        return Store(self.project, self.config.name, self.merge)

    def source_of(self, *key: str) -> str:
        """The file or the override that set a key, and the key."""
        experiment = None if self.bare else self.written.name
        source = "params.yaml"
        if self.overrides is not None:
            source = compose.source_of(self.project, experiment, self.overrides, key)
        return f"{source}: {'.'.join(key)}"

    def model(self, name: str, config: Config | None = None) -> ModelConfig:
        """It need not be among the experiment's."""
        return (config or self.config).models.get(name) or model_named(self.project, name)

    def judge(self, name: str, config: Config | None = None) -> ModelConfig:
        try:
            return self.model(name, config)
        except BenchlockError as error:
            raise BenchlockError(f"the judge {name}: {error}") from None

    def used(self, name: str, config: Config | None = None) -> ModelConfig:
        """A model that a solver or an application uses, with what `uses.NAME` changes of it."""
        change = (config or self.config).uses.get(name, {})
        try:
            model = self.model(change if isinstance(change, str) else name, config)
        except BenchlockError as error:
            raise BenchlockError(f"uses: {error}") from None
        if change and isinstance(change, dict):
            merged = OmegaConf.merge(model.model_dump(exclude_unset=True), change)
            where = self.source_of("uses", name)
            model = validated(ModelConfig, OmegaConf.to_container(merged), where)
        if model.function:
            raise BenchlockError(f"uses: {name} is an application, and only a model can be used")
        return model

    def selected_models(
        self, suggested: Sequence[str], baselines: Sequence[str]
    ) -> dict[str, ModelConfig]:
        """`suggested` are the suite's own. Baselines may be named, but are always there anyway."""
        known = self.config.models
        names = self.models if self.models is not None else list(known) or suggested
        wanted = [name for name in names if name in known or name not in (*baselines, ORACLE, NOP)]
        return {name: known.get(name) or model_named(self.project, name) for name in wanted}


def model_named(project: Project, name: str) -> ModelConfig:
    """A file under conf/models/, or a `provider/model` id at the gateway that cli-bench uses."""
    stem = "vercel" if "/" in name else name
    folders = (project.conf, BUNDLED / "conf")
    files = (folder / "models" / f"{stem}.yaml" for folder in folders)
    if (file := next((each for each in files if each.exists()), None)) is None:
        raise BenchlockError(
            f"conf/models/{name}.yaml does not exist, and no baseline has that name"
        )
    entries = read_yaml(file)
    entry = entries.get(stem) if isinstance(entries, dict) else None
    if isinstance(entry, dict) and stem != name:
        entry = {
            **entry,
            "name": name,
            "price": entry.get("price") if entry.get("name") == name else None,
        }
    return validated(ModelConfig, entry, f"conf/models/{stem}.yaml: {stem}")


def _chosen_models(project: Project, overrides: list[str]) -> tuple[list[str], list[str] | None]:
    """Baselines have no file for Hydra to find, so a list that names one also selects by name."""
    lists = [each for each in overrides if each.startswith("models=")]
    names = re.findall(r"[^\s\[\],'\"]+", lists[-1].partition("=")[2]) if lists else []
    folder = compose.conf_folder(project) / "models"
    filed = [name for name in names if (folder / f"{name}.yaml").exists()]
    if filed == names:
        return overrides, None
    others = [each for each in overrides if each not in lists]
    return ([f"models={filed}", *others] if filed else others), names


def _from_here(project: Project, override: str) -> str:
    """A suite's path is read from the project's root, but may be typed in any of its folders."""
    key, _, path = override.partition("=")
    if key != "suite" or loading.find(project, path) or not Path(path).exists():
        return override
    from_root = os.path.relpath(path, project.root)
    return f"suite='{_quoted(Path(from_root))}'"


def _draft_name(path: Path) -> str:
    stem = path.parent.name if path.stem in ("cli-bench", "suite") else path.stem
    return f"{re.sub(r'[^A-Za-z0-9._-]+', '-', stem).strip('.-_') or 'suite'}-draft"


def _quoted(path: Path) -> str:
    return str(path).replace("'", "\\'").replace("${", "\\${")
