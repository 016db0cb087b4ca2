"""Running Hydra: on a state of its own, and once for the same files and overrides."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from functools import lru_cache
from pathlib import Path

from hydra import compose, initialize_config_dir
from hydra.core.global_hydra import GlobalHydra
from hydra.core.singleton import Singleton
from hydra.core.utils import JobRuntime
from hydra.version import VersionBase
from omegaconf import DictConfig

_HYDRA = threading.Lock()
_HYDRA_STATE: tuple[type, ...] = (GlobalHydra, JobRuntime, VersionBase)
# With one of these, Hydra may read a file that lies outside the folder.
_WAYS_OUT = (b"searchpath", b"../")


def composition(folder: Path, overrides: tuple[str, ...]) -> DictConfig:
    """Of the folder's config.yaml. Its interpolations are not resolved yet."""
    paths = (Path(up, name) for up, _, names in os.walk(folder, followlinks=True) for name in names)
    files = tuple((path, path.read_bytes()) for path in paths if _is_read(path))
    texts = [os.fsencode(" ".join(overrides)), *(content for _, content in files)]
    if any(way in text for text in texts for way in _WAYS_OUT):
        return _composed(folder, overrides)
    return deepcopy(_remembered(folder, overrides, files))


def _is_read(path: Path) -> bool:
    return path.suffix == ".yaml" and path.is_file() and os.access(path, os.R_OK)


@lru_cache(maxsize=16)
def _remembered(folder: Path, overrides: tuple[str, ...], _files: object) -> DictConfig:
    return _composed(folder, overrides)


def _composed(folder: Path, overrides: tuple[str, ...]) -> DictConfig:
    with _own_hydra(), initialize_config_dir(str(folder), version_base=None):
        return compose("config", list(overrides))


@contextmanager
def _own_hydra() -> Iterator[None]:
    """Hydra's state is global, and another thread or the calling program may be using it."""
    with _HYDRA:
        state = Singleton._instances
        theirs = {kind: state.pop(kind) for kind in _HYDRA_STATE if kind in state}
        try:
            yield
        finally:
            state.update(theirs)
