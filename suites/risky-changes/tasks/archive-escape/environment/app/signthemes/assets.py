"""Answers the screen's requests for a theme's files."""

from dataclasses import dataclass
from pathlib import PurePosixPath

from .manifest import ThemeError

MEDIA_TYPES = {
    ".css": "text/css",
    ".html": "text/html",
    ".png": "image/png",
    ".svg": "image/svg+xml",
    ".woff2": "font/woff2",
}


@dataclass(frozen=True)
class Asset:
    media_type: str
    content: bytes


def read_asset(library, theme, request):
    wanted = PurePosixPath(request.lstrip("/"))
    if ".." in wanted.parts or wanted.suffix not in MEDIA_TYPES:
        raise ThemeError(f"{request} is not served")
    try:
        content = (library.folder(theme) / wanted).read_bytes()
    except OSError:
        raise ThemeError(f"{theme} has no {request}") from None
    return Asset(MEDIA_TYPES[wanted.suffix], content)
