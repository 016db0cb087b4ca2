"""Running Hydra: composing on a state of its own, and spreading a multirun into its jobs."""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import islice, product
from math import prod
from pathlib import Path

from hydra import compose, initialize_config_dir
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.defaults_list import create_defaults_list
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.singleton import Singleton
from hydra.core.utils import JobRuntime
from hydra.errors import HydraException
from hydra.types import RunMode
from hydra.version import VersionBase
from omegaconf import DictConfig, OmegaConf

from benchlock.core.errors import BenchlockError

_HYDRA = threading.Lock()
_HYDRA_STATE: tuple[type, ...] = (GlobalHydra, JobRuntime, VersionBase)
# With one of these, Hydra's own settings matter, or it may read a file outside the folder.
_UNCACHEABLE = (b"hydra", b"../")
_MOST_COMBINATIONS = 1000


def composition(folder: Path, overrides: tuple[str, ...]) -> DictConfig:
    """The folder's config.yaml, with interpolations unresolved. It is cached: do not change it."""
    paths = (Path(up, name) for up, _, names in os.walk(folder, followlinks=True) for name in names)
    files = tuple((path, path.read_bytes()) for path in paths if _is_read(path))
    texts = [os.fsencode(" ".join(overrides)), *(content for _, content in files)]
    if any(mark in text for text in texts for mark in _UNCACHEABLE):
        with _own_hydra(folder):
            return compose("config", list(overrides))
    return _composed(folder, overrides, files)


def _is_read(path: Path) -> bool:
    return path.suffix == ".yaml" and path.is_file() and os.access(path, os.R_OK)


@lru_cache(maxsize=16)
def _composed(folder: Path, overrides: tuple[str, ...], _files: object) -> DictConfig:
    """As `compose` does, less Hydra's own settings, which take nine tenths of its time."""
    with _own_hydra(folder):
        loader = GlobalHydra.instance().config_loader()
        assert isinstance(loader, ConfigLoaderImpl)
        parsed, files = loader._parse_overrides_and_create_caching_repo("config", list(overrides))
        loader.validate_sweep_overrides_legal(parsed, RunMode.RUN, from_shell=False)
        chosen = create_defaults_list(
            files, "config", parsed, prepend_hydra=False, skip_missing=False
        )
        config = loader._compose_config_from_defaults_list(chosen.defaults, files)
        OmegaConf.set_struct(config, True)
        loader._apply_overrides_to_config(chosen.config_overrides, config)
        return config


@contextmanager
def _own_hydra(folder: Path) -> Iterator[None]:
    """Hydra's state is global, and another thread or the calling program may be using it."""
    with _HYDRA:
        state = Singleton._instances
        theirs = {kind: state.pop(kind) for kind in _HYDRA_STATE if kind in state}
        try:
            with initialize_config_dir(str(folder), version_base=None):
                yield
        finally:
            state.update(theirs)


def combinations(arguments: Sequence[str]) -> list[list[str]]:
    """Of overrides that have several values. The last one's value changes fastest."""
    choices = [_choices(argument) for argument in arguments]
    if prod(map(len, choices)) > _MOST_COMBINATIONS:
        raise BenchlockError(f"a sweep may have at most {_MOST_COMBINATIONS:,} combinations")
    return [list(chosen) for chosen in product(*choices)]


def _choices(argument: str) -> list[str]:
    key, equals, _ = argument.partition("=")
    if not equals:
        return [argument]
    try:
        override = OverridesParser.create().parse_override(argument)
        if not override.is_sweep_override():
            return [argument]
        values = islice(override.sweep_string_iterator(), _MOST_COMBINATIONS + 1)
        choices = [f"{key}={value}" for value in values]
    except HydraException as error:
        fault = str(error).partition("\n")[0]
        raise BenchlockError(f"the override of {key}: {fault}") from None
    if not choices:
        raise BenchlockError(f"the override of {key}: list its values, as in 1,2 or range(1,5)")
    return choices
