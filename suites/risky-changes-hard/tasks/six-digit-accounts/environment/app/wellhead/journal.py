"""The one record of all that has happened.

Each line holds a digest of the one before, and the auditors keep each year's last digest.
"""

import fcntl
import hashlib
import json
from collections import defaultdict
from pathlib import Path

from . import events
from .errors import Tampered


def _digest(line):
    return hashlib.sha256(line).hexdigest()[:20]


class Journal:
    def __init__(self, path):
        self.path = Path(path)
        self.path.touch()
        self.digest = ""
        self._events = []
        self._streams = defaultdict(list)
        self._offset = 0

    def _catch_up(self):
        """Other processes write too."""
        if self.path.stat().st_size == self._offset:
            return
        with self.path.open("rb") as file:
            file.seek(self._offset)
            for line in file:
                if not line.endswith(b"\n"):
                    break  # it is still being written
                self._take(line)

    def _take(self, line):
        record, position = json.loads(line), len(self._events) + 1
        if record["after"] != self.digest:
            raise Tampered(f"line {position} of the journal does not follow from the one before")
        data = events.upgraded(record["kind"], record["version"], record["data"])
        event = events.Event(position, record["on"], record["stream"], record["kind"], data)
        self._events.append(event)
        self._streams[event.stream].append(event)
        self.digest = _digest(line)
        self._offset += len(line)

    def append(self, on, stream, kind, data):
        with self.path.open("ab") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            self._catch_up()
            record = {
                "after": self.digest,
                "on": on,
                "stream": stream,
                "kind": kind,
                "version": events.VERSIONS[kind],
                "data": data,
            }
            line = json.dumps(record, sort_keys=True).encode() + b"\n"
            file.write(line)
            file.flush()
            self._take(line)
        return self._events[-1]

    def since(self, position=0):
        self._catch_up()
        return self._events[position:]

    def stream(self, name, after=0):
        self._catch_up()
        return [event for event in self._streams.get(name, ()) if event.position > after]

    def names(self, prefix):
        self._catch_up()
        return sorted(name for name in self._streams if name.startswith(prefix))
