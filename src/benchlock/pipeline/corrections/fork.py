"""Starting a successor to an experiment, for a change to what models are sent."""

import io
from collections.abc import Sequence
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from ruamel.yaml import YAML
from yaml import safe_load

from benchlock.config import compose
from benchlock.config.schema import NAME
from benchlock.core.documents import read_text
from benchlock.core.errors import BenchlockError
from benchlock.core.files import shown, write_file
from benchlock.pipeline.job import Job
from benchlock.pipeline.ledgers import catch_up
from benchlock.store.plan import Predecessor
from benchlock.store.store import Store

_MODELS = "override /models"


def fork(job: Job, name: str, overrides: Sequence[str]) -> None:
    """Copies the experiment's file and its labels, applies the overrides, and makes it current."""
    project, path = job.project, job.project.experiment_file(name)
    # Hydra would take a name such as 2 or `no` for a number or a bool.
    if not NAME.fullmatch(name) or safe_load(name) != name:
        raise BenchlockError(
            f"{name!r} cannot name an experiment: give one like {job.written.name}-2"
        )
    for taken in (path, Store(project, name).folder):
        if taken.exists():
            raise BenchlockError(f"{shown(taken)} exists already: choose another name")
    catch_up(job.store)
    if not job.store.is_bound() or (head := job.store.history().head) is None:
        raise BenchlockError(
            f"the plan of {job.store.experiment} does not bind yet, so it needs no successor: "
            "edit its files and use `benchlock run`"
        )
    link = Predecessor(experiment=job.written.name, plan=head.hash)
    source = read_text(project.experiment_file(link.experiment))
    labels = [job.store.label_file(each) for each in job.store.label_names()]
    write_file(path, _rewritten(source, name, link, overrides))
    try:
        meant = job.config.model_copy(update={"name": name, "forked_from": link})
        if compose.load(project, name).model_dump() != meant.model_dump():
            raise BenchlockError(
                f"{shown(path)} would not mean what was asked: fork with no override, then edit it"
            )
        compose.make_current(project, name)
    except BenchlockError:
        path.unlink()
        raise
    for file in labels:
        file.write(Store(project, name).folder / file.file)


def _rewritten(source: str, name: str, link: Predecessor, overrides: Sequence[str]) -> str:
    """With its comments, and its keys in their order."""
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 4096
    yaml.indent(mapping=2, sequence=4, offset=2)
    document = yaml.load(source)
    for override in OverridesParser.create().parse_overrides(list(overrides)):
        key, value = override.key_or_group, override.value()
        if override.is_delete():
            raise BenchlockError(f"~{key}: fork without it, then remove the key from the new file")
        if key == "models":
            _choose_models(document, value)
        elif key != "experiment":
            _assign(document, key.split("."), value)
    document["name"], document["forked_from"] = name, link.content()
    text = io.StringIO()
    yaml.dump(document, text)
    return text.getvalue()


def _choose_models(document: Any, names: Any) -> None:
    defaults = document.setdefault("defaults", [])
    if entry := next(
        (each for each in defaults if isinstance(each, dict) and _MODELS in each), None
    ):
        entry[_MODELS] = names
    else:
        defaults.append({_MODELS: names})


def _assign(document: Any, keys: Sequence[str], value: Any) -> None:
    first, *rest = keys
    key: Any = int(first) if isinstance(document, list) else first
    if not (rest or (isinstance(value, dict) and value)):
        document[key] = value
        return
    held = document[key] if isinstance(document, list) else document.get(key)
    # A key may be a place in a list, as in `suite.1.weight`.
    if not (isinstance(held, dict) or (isinstance(held, list) and rest and rest[0].isdecimal())):
        document[key] = {}
    # Hydra merges a mapping into the one that is there.
    for own, inner in [(rest, value)] if rest else (([name], value[name]) for name in value):
        _assign(document[key], own, inner)
