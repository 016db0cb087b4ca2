"""Packs a position in a listing into text that is safe in a URL."""

import base64
import json


class BadCursor(ValueError):
    pass


def encode(*position):
    return base64.urlsafe_b64encode(json.dumps(position).encode()).decode()


def decode(cursor, length):
    """The `length` values that were encoded."""
    try:
        position = json.loads(base64.urlsafe_b64decode(cursor))
    except ValueError as error:
        raise BadCursor("the cursor is damaged") from error
    if not isinstance(position, list) or len(position) != length:
        raise BadCursor("the cursor is not from this listing")
    return position
