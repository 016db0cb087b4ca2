"""Sending a service its recorded requests, and taking its replies."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from email.message import Message
from urllib.parse import urlencode

import urllib3

from benchlock.models.connection import Connection
from benchlock.models.service.templates import FORM, as_text, content_type, joined_url
from benchlock.models.wire import Completion, Failure, Fault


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

    def _decode(
        self, response: urllib3.BaseHTTPResponse, reply: bytes
    ) -> tuple[bytes, Completion | Failure]:
        """A record has no headers, so it holds the reply in UTF-8, and notes any other charset."""
        headers = Message()
        headers["Content-Type"] = response.headers.get("Content-Type", "")
        charset = headers.get_content_charset("utf-8")
        recoded = _in_utf8(reply, charset)
        kept, outcome = super()._decode(response, recoded)
        if isinstance(outcome, Completion) and recoded != reply:
            return kept, replace(outcome, reported={"charset": charset})
        is_taken = response.status < 300
        if is_taken and isinstance(outcome, Failure) and outcome.fault is Fault.BAD_REPLY:
            # The service has done its work, and would only be paid to say the same again.
            return kept, replace(outcome, should_retry=False)
        return kept, outcome


def _in_utf8(reply: bytes, charset: str) -> bytes:
    """Unchanged, unless the charset would give these very bytes back."""
    with suppress(UnicodeDecodeError):
        # Some servers declare Latin-1 for everything. Text in it is hardly ever valid UTF-8 too.
        if not reply.decode().isascii():
            return reply
    with suppress(LookupError, ValueError):
        if (text := reply.decode(charset)).encode(charset) == reply:
            return text.encode()
    return reply
