"""What a plan says of a data set that its scenarios were made from."""

from benchlock.core.documents import Typed


class Source(Typed):
    commit: str | None = None
    sha256: str | None = None
    """Of the files that were read, by name and content."""
    gated: bool = False
    """It is gated or private, so its rows stay on this machine unless the user says otherwise."""
