"""Each machine remembers the chunks of its files, so that it need not read unchanged ones.

Reading everything takes a laptop most of a day, where a usual backup takes a minute.
"""

import json
from pathlib import Path

from . import encoding


def _signature(status):
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]


class FileCache:
    def __init__(self, folder, repo, source):
        self.path = Path(folder) / repo.id / f"{encoding.identify(str(source).encode())}.json"
        self.generation = repo.generation()
        self._old = self._load()
        self._new = {}

    def _load(self):
        try:
            saved = json.loads(self.path.read_text())
        except (OSError, ValueError):
            return {}
        return saved["files"] if saved["generation"] == self.generation else {}

    def chunks(self, entry):
        """None unless the file is as it was last time."""
        signature, chunks = self._old.get(entry.path, (None, None))
        return tuple(chunks) if signature == _signature(entry.status) else None

    def remember(self, entry, chunks):
        self._new[entry.path] = [_signature(entry.status), chunks]

    def save(self):
        self.path.parent.mkdir(parents=True, exist_ok=True)
        draft = self.path.with_suffix(".new")
        draft.write_text(json.dumps({"generation": self.generation, "files": self._new}))
        draft.replace(self.path)
