"""Small JSON files beside the journal."""

import json
from pathlib import Path


class Notebook:
    def __init__(self, folder):
        self.folder = Path(folder)

    def _path(self, name):
        return self.folder / f"{name}.json"

    def read(self, name, default=None):
        try:
            return json.loads(self._path(name).read_text())
        except FileNotFoundError:
            return default

    def write(self, name, value):
        path = self._path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(".new")
        draft.write_text(json.dumps(value))
        draft.replace(path)

    def erase(self, name):
        self._path(name).unlink(missing_ok=True)
