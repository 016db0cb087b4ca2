"""One model's HTTP endpoint: bytes out, and an account of what came back."""

import math
import re
import ssl
import threading
import time
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

import urllib3

from benchlock.errors import BenchlockError
from benchlock.providers.policy import retry_after_s
from benchlock.providers.transport import Line, route
from benchlock.providers.wire import Completion, Failure, Fault, Provider

MAX_REPLY_BYTES = 16 * 2**20
_CHUNK_BYTES = 2**16
_WATCH_S = 0.1
# A shorter key is a placeholder such as "none", which a model may well write in an answer.
_MIN_SECRET_CHARS = 8
_HEADERS = {
    "Content-Type": "application/json",
    "Accept": "application/json",
    "Accept-Encoding": "gzip",
    "User-Agent": "benchlock",
}


@dataclass(frozen=True, slots=True)
class Exchange:
    status: int | None
    body: bytes | None
    """As received, but for an echoed key. None unless the whole of it arrived."""
    outcome: Completion | Failure
    latency_ms: int


def proxy_base_url(value: str) -> str:
    """Where Kaggle's model proxy speaks Chat Completions, whichever of its URLs is given."""
    return re.sub(r"/(openapi|genai)$", "", value.strip().rstrip("/")) + "/openapi"


class Connection:
    """Safe to share between threads. It sends each body once: retrying is the caller's choice."""

    def __init__(
        self, provider: Provider, base_url: str, model: str, key: str | None, timeout_s: float
    ) -> None:
        self._provider = provider
        self._timeout_s = timeout_s
        key = _checked_key(key)
        self._echo = _echo_pattern(key) if key else None
        self._key_is_secret = len(key) >= _MIN_SECRET_CHARS
        self._headers = _HEADERS | provider.headers(key or None)
        self._route = route(provider.url(base_url, model))
        self._lines = [Line(*self._route)]
        self._idle, self._closed = self._lines.copy(), threading.Event()
        self._host = re.compile(rf"(?<![\w.-]){re.escape(urlsplit(base_url).hostname or '')}\b")
        threading.Thread(target=self._watch, daemon=True).start()

    def post(self, body: bytes) -> Exchange:
        """Network trouble comes back as a Failure, never as an exception."""
        started, line = time.monotonic(), self._free_line()
        status = reply = None
        try:
            response = line.send(body, self._headers, self._timeout_s).raw
            status, reply = response.status, _read(response, line)
        except (urllib3.exceptions.HTTPError, OSError, ValueError) as error:
            outcome: Completion | Failure = self._network_failure(error, line)
        else:
            if reply is None:
                outcome = Failure(Fault.TOO_LARGE, f"the reply is over {MAX_REPLY_BYTES >> 20} MiB")
            else:
                reply, outcome = self._decode(response, reply)
        line.deadline = math.inf
        self._idle.append(line)
        return Exchange(status, reply, outcome, round((time.monotonic() - started) * 1000))

    def close(self) -> None:
        self._closed.set()
        for line in self._lines:
            line.adapter.close()

    def _free_line(self) -> Line:
        try:
            return self._idle.pop()
        except IndexError:
            self._lines.append(line := Line(*self._route))
            return line

    def _watch(self) -> None:
        while not self._closed.wait(_WATCH_S):
            for line in self._lines:
                line.cut_if_late()

    def _decode(
        self, response: urllib3.BaseHTTPResponse, reply: bytes
    ) -> tuple[bytes, Completion | Failure]:
        outcome = self._provider.decode(response.status, reply)
        if self._echo and (self._key_is_secret or isinstance(outcome, Failure)):
            reply, echoes = self._echo.subn(b"[redacted]", reply)
            if echoes:
                outcome = self._provider.decode(response.status, reply)
        if isinstance(outcome, Failure):
            outcome = replace(outcome, message=self._host.sub("[host]", outcome.message))
            if (wait := retry_after_s(response.headers)) is not None:
                # OpenRouter's 402 names a wait only when calls in flight hold the credit.
                fault = Fault.RESERVATION if response.status == 402 else outcome.fault
                outcome = Failure(fault, outcome.message, wait)
        return reply, outcome

    def _network_failure(self, error: Exception, line: Line) -> Failure:
        """In our own words, since the libraries' messages hold hosts and headers."""
        if not line.socket:
            return Failure(Fault.UNREACHABLE, _why_unreachable(error))
        if time.monotonic() >= line.deadline:
            return Failure(Fault.TIMEOUT, f"no complete reply within {self._timeout_s:g} s")
        if isinstance(error, urllib3.exceptions.DecodeError):
            return Failure(Fault.BAD_REPLY, "the reply could not be decompressed")
        return Failure(Fault.CONNECTION, "the connection broke before the reply was complete")


def _checked_key(key: str | None) -> str:
    key = (key or "").strip()
    if not (key.isascii() and key.isprintable()):
        raise BenchlockError(
            "the API key holds a line break or another character that cannot go in a header: "
            "set the variable that `api_key_env` names again"
        )
    return key


def _echo_pattern(key: str) -> re.Pattern[bytes]:
    """The key, however JSON or a URL escapes its punctuation."""
    pattern = "".join(
        c if c.isalnum() else rf"(?:\\?{re.escape(c)}|(?i:\\u00{ord(c):x}|%{ord(c):x}))"
        for c in key
    )
    if len(key) < _MIN_SECRET_CHARS:
        pattern = rf"(?<!\w){pattern}(?!\w)"
    return re.compile(pattern.encode())


def _read(response: urllib3.BaseHTTPResponse, line: Line) -> bytes | None:
    """The decompressed body, or None as soon as it is too large."""
    body = bytearray()
    try:
        for chunk in response.stream(_CHUNK_BYTES, decode_content=True):
            body += chunk
            if len(body) > MAX_REPLY_BYTES:
                return None
        # A line that was cut looks like a server that hung up at the end of its reply.
        if time.monotonic() >= line.deadline:
            raise TimeoutError
        return bytes(body)
    finally:
        # A reply read to its end has given its socket back already; any other's is dropped.
        response.close()
        response.release_conn()


def _why_unreachable(wrapped: Exception) -> str:
    error = getattr(wrapped.__context__, "reason", None)
    if isinstance(error, urllib3.exceptions.ProxyError):
        return "could not connect through the proxy"
    if isinstance(error, urllib3.exceptions.NameResolutionError):
        return "the server's name did not resolve"
    if isinstance(error, urllib3.exceptions.SSLError):
        if any(isinstance(cause, ssl.SSLCertVerificationError) for cause in error.args):
            return "the server's certificate is not trusted (REQUESTS_CA_BUNDLE names other CAs)"
        return "the TLS handshake failed"
    return "could not connect to the server"
