"""From conf/ and overrides to a checked Config, with each fault traced to its file."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import yaml
from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import GrammarParseError, InterpolationKeyError, OmegaConfBaseException

from benchlock.config.composition import composition
from benchlock.config.schema import NAME, Config
from benchlock.core.console import warn
from benchlock.core.documents import Key, read_text, read_yaml, validated, yaml_fault
from benchlock.core.errors import BenchlockError
from benchlock.core.files import shown, write_file
from benchlock.core.project import BUNDLED, Project
from benchlock.store.yaml_traps import INTERPOLATION, check_yaml, entries, replaced_by_hydra

_GROUPS = ("experiment", "models")
_IDENTITY = {"provider", "name"}
_GLOBAL = re.compile(r"^\s*#\s*@package[\s:]+_global_", re.MULTILINE)


def current_experiment(project: Project) -> str:
    params = read_yaml(project.params) if project.params.exists() else None
    if not isinstance(params, dict) or "name" not in params:
        raise BenchlockError(
            "no experiment is current here: name one with experiment=NAME or `benchlock use NAME`, "
            "or start a project with `benchlock init DIR`"
        )
    return str(params["name"])


def experiments(project: Project) -> list[str]:
    return sorted(path.stem for path in project.conf.glob("experiment/*.yaml"))


def successors(project: Project, experiment: str) -> list[str]:
    def predecessor(name: str) -> object:
        written = read_yaml(project.experiment_file(name))
        link = written.get("forked_from") if isinstance(written, dict) else None
        return link.get("experiment") if isinstance(link, dict) else None

    return [name for name in experiments(project) if predecessor(name) == experiment]


def conf_folder(project: Project) -> Path:
    """A suite that is named by its path needs no project."""
    has_own = (project.conf / "config.yaml").exists() and experiments(project)
    return project.conf if has_own else BUNDLED / "conf"


def key_variables(project: Project) -> frozenset[str]:
    """Those that a model of the project takes a key from, whether or not it is selected."""
    files = (path for path in conf_folder(project).rglob("*.yaml") if path.parent.name != "agents")
    waiting: list[Any] = []
    for path in files:
        with suppress(BenchlockError):  # It is reported once its model is used.
            waiting.append(read_yaml(path))
    names: list[Any] = []
    while waiting:
        if isinstance(keys := waiting.pop(), dict) and keys.get("provider") != "python":
            headers = keys.get("headers_env")
            names += [keys.get("api_key_env"), *(headers.values() if type(headers) is dict else ())]
            waiting += keys.values()
    return frozenset(name for name in names if isinstance(name, str))


def load(project: Project, experiment: str | None, overrides: Sequence[str] = ()) -> Config:
    """With no experiment, the overrides alone describe one."""
    config = _checked(project, experiment, _compose(project, experiment, overrides), overrides)
    for target, _, text in (override.lstrip("+").partition("=") for override in overrides):
        if target.startswith("conditions") and (found := INTERPOLATION.search(text)):
            warn(f"the override of {target}: {replaced_by_hydra(found[1])}")
    return config


def check_files(project: Project, experiment: str, models: Iterable[str], version: int) -> None:
    """Apart from `load`, since the plan's version of `templates` decides what is refused."""
    named = [project.conf / "config.yaml", project.experiment_file(experiment)]
    named += [project.conf / f"models/{name}.yaml" for name in models]
    for file in _with_bases(project, named):
        check_yaml(file, version, hydra=True)


def stated_settings(project: Project, experiment: str) -> set[Any]:
    """The keys of `generation` in the experiment's file, and in those that it builds on."""
    files = _with_bases(project, [project.experiment_file(experiment)])
    places = (entry.keys for file in files for entry in entries(file))
    return {keys[1] for keys in places if len(keys) > 1 and keys[0] == "generation"}


def _with_bases(project: Project, named: Iterable[Path]) -> Iterator[Path]:
    files = [file for file in named if file.is_file()]
    for file in files:  # It grows, by the files that each one builds on.
        yield file
        files += [base for base in _bases(project, file) if base not in files]


def _bases(project: Project, file: Path) -> Iterator[Path]:
    for keys, node, _ in entries(file):
        if keys == ("defaults",) and isinstance(node.value, str):
            name = node.value.partition("@")[0].removesuffix(".yaml")
            base = (project.conf if name.startswith("/") else file.parent) / f"./{name}.yaml"
            if base.is_file():
                yield base.resolve()


def load_params(project: Project, written: Config) -> Config:
    """The configuration that DVC's stages run under."""
    # It is written from files that were checked, so what looks misread in it may be meant.
    check_yaml(project.params, version=1)
    return validated(Config, _whole_models(read_yaml(project.params), written), "params.yaml")


def has_stale_params(project: Project, experiment: str) -> bool:
    """Whether params.yaml is of this experiment, and says something else than conf/ does."""
    with suppress(BenchlockError):
        if current_experiment(project) == experiment:
            composed = OmegaConf.to_container(_compose(project, experiment, ()), resolve=True)
            return bool(read_yaml(project.params) != composed)
    return False


def write_params(project: Project, experiment: str) -> None:
    composed = _compose(project, experiment, ())
    _checked(project, experiment, composed, ())
    # Written as DVC writes it, so that a plain `dvc exp run` changes nothing.
    write_file(project.params, OmegaConf.to_yaml(composed, resolve=True))


def make_current(project: Project, experiment: str) -> None:
    write_params(project, experiment)
    # `dvc exp run` never reads params.yaml: it starts from this default.
    root = project.conf / "config.yaml"
    default = rf"\g<1>{_as_yaml(experiment)}"
    write_file(root, re.sub(r"(- experiment: )\S+", default, read_text(root)))


def _as_yaml(name: str) -> str:
    """Quoted only where it would otherwise be read as a number or a boolean."""
    return name if yaml.safe_load(name) == name else f"'{name}'"


def _compose(project: Project, experiment: str | None, overrides: Sequence[str]) -> DictConfig:
    if experiment is not None and experiment not in experiments(project):
        known = ", ".join(experiments(project)) or "none"
        raise BenchlockError(
            f"conf/experiment/{experiment}.yaml does not exist; there are: {known}"
        )
    if experiment and not _GLOBAL.search(read_text(project.experiment_file(experiment))):
        raise BenchlockError(
            f"conf/experiment/{experiment}.yaml: its first line must be `# @package _global_`"
        )
    if experiment:
        _refuse_list_of_models(project.experiment_file(experiment))
    folder = conf_folder(project)
    choice = "~experiment" if experiment is None else f"experiment='{experiment}'"
    try:
        composed = composition(folder, (choice, *map(_forgiving, overrides)))
        for key in _keys_from_environment(OmegaConf.to_container(composed)):
            raise BenchlockError(
                f"{source_of(project, experiment, overrides, key)}: {'.'.join(map(str, key))}: "
                "oc.env would copy the variable into params.yaml; "
                "give its name in api_key_env or base_url_env"
            )
        # Resolved once here, so that a fault in an interpolation is traced like any other.
        OmegaConf.to_container(composed, resolve=True, throw_on_missing=True)
        return composed
    except MissingConfigException as error:
        raise BenchlockError(f"conf/{error.missing_cfg_file}.yaml does not exist") from None
    except yaml.MarkedYAMLError as error:
        name = error.problem_mark.name if error.problem_mark else folder
        raise BenchlockError(f"{shown(Path(name))}: {yaml_fault(error)}") from None
    except (HydraException, OmegaConfBaseException, yaml.YAMLError, ValueError, OSError) as error:
        fault = " ".join(str(error).split("\n")[:2]).partition(" See https:")[0]
        where = f"conf/experiment/{experiment}.yaml" + (" or an override" if overrides else "")
        if isinstance(error, InterpolationKeyError | GrammarParseError):
            fault += "; to send ${ as it stands, write \\${ between single quotes"
        if fault.startswith("Ambiguous value"):
            fault += "; to run each value, use `benchlock run -m`"
        raise BenchlockError(f"{where}: {' '.join(fault.split())}") from None


def _refuse_list_of_models(file: Path) -> None:
    for keys, node, _ in entries(file):
        if keys == ("models",) and node.value and isinstance(node, yaml.SequenceNode):
            names = ", ".join(item.value for item in node.value if isinstance(item.value, str))
            raise BenchlockError(
                f"{shown(file)} line {node.start_mark.line + 1}: models are chosen under "
                f"`defaults:`, with the line `- override /models: [{names or 'NAME'}]`"
            )


def _forgiving(override: str) -> str:
    """The schema refuses unknown keys, so Hydra's `+` for a new key need not be typed."""
    key, equals, _ = override.partition("=")
    if not equals and not key.startswith("~"):
        raise BenchlockError(
            f"{override!r} is neither a file nor an override such as experiment=NAME or repeats=3"
        )
    return override if key in _GROUPS or not NAME.match(key) else f"++{override}"


def _keys_from_environment(value: Any, key: Key = ()) -> Iterator[Key]:
    if isinstance(value, dict | list):
        for name, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _keys_from_environment(inner, (*key, name))
    elif isinstance(value, str) and re.search(r"\$\{\s*oc\.env", value):
        yield key


def _checked(
    project: Project, experiment: str | None, tree: DictConfig, overrides: Sequence[str]
) -> Config:
    composed: Any = OmegaConf.to_container(tree, resolve=True)
    source = partial(source_of, project, experiment, overrides)
    if experiment is not None and composed.get("name") != experiment:
        raise BenchlockError(f"{source(('name',))}: name: it must be {experiment}, like the file")
    if any(override.startswith("models=") for override in overrides) and experiment:
        composed = _whole_models(composed, load(project, experiment))
    _require_selected(composed.get("models"), overrides)
    return validated(Config, composed, source)


def _require_selected(models: Any, overrides: Sequence[str]) -> None:
    """Hydra would make a new model of a misspelt name, and the file would be blamed for it."""
    given = models.items() if isinstance(models, dict) else ()
    known = {name: bool(isinstance(keys, dict) and _IDENTITY & set(keys)) for name, keys in given}
    for target in (override.lstrip("+").partition("=")[0] for override in overrides):
        if target.startswith("models.") and known.get(name := target.split(".")[1]) is False:
            selected = ", ".join(each for each in known if known[each]) or "none"
            raise BenchlockError(
                f"the override of {target}: no model {name} is selected; there are: {selected}. "
                f"To bring one in, add 'models=[{name}]'. For a model that a solver or an "
                f"application uses, override uses.{target.partition('.')[2]}"
            )


def source_of(project: Project, experiment: str | None, overrides: Sequence[str], key: Key) -> str:
    """The override or the file that set a key."""
    dotted = ".".join(map(str, key))
    for override in overrides:
        target = override.lstrip("+").partition("=")[0]
        if target != "models" and f"{dotted}.".startswith(f"{target}."):
            return f"the override of {target}"
    if key[:1] == ("models",) and len(key) > 1:
        own = entries(project.experiment_file(experiment)) if experiment else ()
        if len(key) > 2 and any(entry.keys == key for entry in own):
            return f"conf/experiment/{experiment}.yaml"
        files = sorted(project.conf.glob("models/*.yaml"), key=lambda path: path.stem != key[1])
        if holder := next((path for path in files if f"{key[1]}:" in read_text(path)), None):
            return shown(holder)
    return "the command" if experiment is None else f"conf/experiment/{experiment}.yaml"


def _whole_models(composed: Any, written: Config) -> Any:
    """Drop what the experiment's file says of models that an override has swapped out."""
    models = composed.get("models") if isinstance(composed, dict) else None
    if not isinstance(models, dict):
        return composed
    swapped = [name for name in written.models if "provider" not in (models.get(name) or {})]
    return {**composed, "models": {name: models[name] for name in models if name not in swapped}}
