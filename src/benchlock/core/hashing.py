"""Hashes of content. A file's bytes would not do: they change with line ends."""

import hashlib
import json
from typing import Any

_CANONICAL = json.JSONEncoder(sort_keys=True, separators=(",", ":"), allow_nan=False)


def canonical_json(value: Any) -> str:
    return _CANONICAL.encode(value)


def digest(value: Any) -> str:
    """SHA-256 of a JSON value, whatever the order of its keys."""
    return hashlib.sha256(canonical_json(value).encode()).hexdigest()


def short(full_hash: str) -> str:
    """Enough of a hash to name a file."""
    return full_hash[:24]
