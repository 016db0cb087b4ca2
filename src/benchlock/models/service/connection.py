"""Sending a service its recorded requests."""

import json
from collections.abc import Mapping
from urllib.parse import urlencode

from benchlock.models.connection import Connection
from benchlock.models.service.templates import FORM, as_text, content_type, joined_url


class ServiceConnection(Connection):
    # A text that broke off may look like a stream, and must not pass for an answer.
    _reads_streams = False

    def _addressed(
        self, body: bytes, stream: bool, headers: Mapping[str, str]
    ) -> tuple[str, str, bytes]:
        request = json.loads(body)
        if (content := request["body"]) is None or isinstance(content, str):
            text = content or ""
        elif content_type(headers) == FORM:
            text = urlencode({name: as_text(value) for name, value in content.items()})
        else:
            text = json.dumps(content, ensure_ascii=False, separators=(",", ":"))
        url = joined_url(self._urls[False], request["url"])
        return request["method"], url, text.encode(errors="backslashreplace")
