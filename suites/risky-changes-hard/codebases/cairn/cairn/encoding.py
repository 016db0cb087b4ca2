"""Ids, and the one way in which documents are turned into bytes."""

import hashlib
import json

from .errors import Damaged


def identify(data):
    return hashlib.sha256(data).hexdigest()[:32]


def dump(document):
    return json.dumps(document, sort_keys=True, separators=(",", ":")).encode()


def load(data, what):
    try:
        return json.loads(data)
    except ValueError:
        raise Damaged(f"{what} cannot be read") from None
