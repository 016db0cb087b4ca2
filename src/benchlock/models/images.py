"""How many input tokens a request with images can come to."""

import json
from collections.abc import Iterator
from typing import Any

from benchlock.models.decoding import mapping, mappings

IMAGE_TOKENS = 50_000
"""Above what any known model counts for one image, however large or small its file.

Servers shrink or refuse an image that is over their limit. The highest counts are 48,169 for
gpt-4o-mini's eight tiles, and 36,000 for the 30,000 patches that gpt-5.6 takes.
"""

_LISTS = ("messages", "input", "contents", "content", "parts", "output")
_IMAGE_TYPES = ("image", "image_url", "input_image")


def input_bound(body: bytes) -> int:
    """The most tokens that a body of any of the four APIs can count, its chat template aside.

    No token of text is shorter than a byte. An image's bytes say nothing of its tokens.
    """
    # Every image's type starts so. With the quote, the word in a long prompt is not taken for one.
    if b'"image' not in body:
        return len(body)
    images = list(_images(json.loads(body)))
    return len(body) + sum(IMAGE_TOKENS - len(data) for data in images)


def _images(holder: Any) -> Iterator[str]:
    """Each image's data or address."""
    for name in _LISTS:
        for part in mappings(mapping(holder).get(name)):
            inline = mapping(part.get("inlineData") or part.get("fileData"))
            if part.get("type") in _IMAGE_TYPES or str(inline.get("mimeType")).startswith("image/"):
                source = inline or part.get("source") or part.get("image_url")
                data = mapping(source).get("data") or mapping(source).get("url") or source
                yield data if type(data) is str else ""
            else:
                yield from _images(part)
