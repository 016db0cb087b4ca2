"""Decides what each kind of reader is shown."""

from enum import Enum

from . import patterns


class Audience(Enum):
    PUBLIC = "public"
    STAFF = "staff"


def text_for(audience, body):
    """The body without the parts that this audience may not read."""
    body = patterns.EDITOR_NOTE.sub("", body)
    if audience is Audience.STAFF:
        return patterns.STAFF_TAG.sub("", body)
    return patterns.STAFF_PASSAGE.sub("", body)
