"""A project's .env file, whose variables fill in what the environment lacks."""

import io
import os
import threading

from dotenv import dotenv_values

from benchlock.errors import BenchlockError
from benchlock.project import Project
from benchlock.store.documents import read_text
from benchlock.store.files import shown

_LOCK = threading.Lock()
# What the last file set. A notebook must see a renewed key, and never another project's.
_added: dict[str, str] = {}


def load_variables(project: Project) -> None:
    found = _read(project)
    with _LOCK:
        for name, value in list(_added.items()):
            if os.environ.get(name) != value:  # The calling program has changed it since.
                del _added[name]
            elif found.get(name) != value:
                del _added[name], os.environ[name]
        for name in found.keys() - os.environ.keys():
            _added[name] = os.environ[name] = found[name]


def _read(project: Project) -> dict[str, str]:
    # Some people keep a virtual environment under that name.
    if not (path := project.home / ".env").is_file():
        return {}
    if "\0" in (text := read_text(path)):
        raise BenchlockError(f"{shown(path)} is not UTF-8 text: save it as UTF-8")
    values = dotenv_values(stream=io.StringIO(text), interpolate=False)
    return {name: value for name, value in values.items() if value and "=" not in name}
