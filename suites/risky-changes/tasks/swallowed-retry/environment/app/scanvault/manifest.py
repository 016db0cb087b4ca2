"""Our record of what the vault holds."""

import hashlib
import json


def fingerprint(content):
    return hashlib.sha256(content).hexdigest()


class Manifest:
    def __init__(self, fingerprints=None):
        self._fingerprints = dict(fingerprints or {})

    @classmethod
    def loads(cls, text):
        return cls(json.loads(text))

    def dumps(self):
        return json.dumps(self._fingerprints, indent=2, sort_keys=True)

    def names(self):
        return sorted(self._fingerprints)

    def holds(self, name, content):
        return self._fingerprints.get(name) == fingerprint(content)

    def note_upload(self, name, content):
        self._fingerprints[name] = fingerprint(content)

    def note_deletion(self, name):
        del self._fingerprints[name]
