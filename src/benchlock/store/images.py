"""Images are stored once, with the scenarios. A recorded request names each by its hash."""

import hashlib
import re
from base64 import b64encode
from collections.abc import Iterable, Mapping

_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"(?s)RIFF....WEBP",
}
# It reads as <image HASH>. No request spells < with an escape, so no text can pass for one.
_REFERENCE = rb"\u003cimage %b\u003e"
# The first branch passes over a backslash that is part of some text.
_REFERENCES = re.compile(rb"\\\\|\\u003cimage ([0-9a-f]{64})\\u003e")


def media_type(data: bytes) -> str | None:
    """None for whatever the APIs do not take as an image."""
    return next((name for name, start in _SIGNATURES.items() if re.match(start, data)), None)


def image_hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def without_images(body: bytes, images: Iterable[bytes]) -> bytes:
    """A request as it is recorded."""
    # Longest first, as one image may start with the whole of another.
    for data in sorted(images, key=len, reverse=True):
        body = body.replace(b64encode(data), _REFERENCE % image_hash(data).encode())
    return body


def with_images(recorded: bytes, images: Mapping[str, bytes]) -> bytes:
    """A request as it was sent, given the scenarios' images by hash."""

    def restored(found: re.Match[bytes]) -> bytes:
        data = images.get(found[1].decode()) if found[1] else None
        return found[0] if data is None else b64encode(data)

    return _REFERENCES.sub(restored, recorded) if images else recorded
