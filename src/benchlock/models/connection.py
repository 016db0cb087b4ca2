"""One model's HTTP endpoint: bytes out, and an account of what came back."""

import math
import re
import ssl
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

import requests
import urllib3

from benchlock.core.errors import BenchlockError
from benchlock.models.completions import Completions
from benchlock.models.credentials import Credentials, Key, overlaid
from benchlock.models.policy import with_headers
from benchlock.models.streams import is_stream
from benchlock.models.transport import Line, route
from benchlock.models.wire import Completion, Failure, Fault, Server

MAX_REPLY_BYTES = 16 * 2**20
# A stream spends some hundreds of bytes on every token.
MAX_STREAM_BYTES = 128 * 2**20
_CHUNK_BYTES = 2**16
_WATCH_S = 0.1
_NETWORK_ERRORS = (urllib3.exceptions.HTTPError, OSError, ValueError)
_SILENCES = (urllib3.exceptions.ReadTimeoutError, requests.ReadTimeout)
# A long stream's events take many times its size, and threads could not decode at once anyway.
_DECODING = threading.Lock()

OnChunk = Callable[[bytes], object]


@dataclass(frozen=True, slots=True)
class Exchange:
    status: int | None
    body: bytes | None
    """As received, but for an echoed key. Of a reply that broke off, only a stream is kept."""
    outcome: Completion | Failure
    latency_ms: int

    @property
    def is_answer(self) -> bool:
        """Whether the server took the request. One that it blocked also gives a Completion."""
        return isinstance(self.outcome, Completion) and self.status in range(200, 300)


def proxy_base_url(value: str) -> str:
    """Where Kaggle's model proxy speaks Chat Completions, whichever of its URLs is given."""
    return re.sub(r"/(openapi|genai)$", "", value.strip().rstrip("/")) + "/openapi"


class Connection:
    """Safe to share between threads. It sends each body once: retrying is the caller's choice."""

    _reads_streams = True

    def __init__(
        self,
        provider: Server,
        base_url: str,
        model: str,
        key: Key,
        timeout_s: float,
        *,
        idle_timeout_s: float = math.inf,
        decoding: int = 1,
        headers: Mapping[str, str] | None = None,
        secret_headers: Mapping[str, str] | None = None,
    ) -> None:
        self._provider, self._decoding = provider, decoding
        self._timeout_s, self._idle_timeout_s = timeout_s, min(idle_timeout_s, timeout_s)
        self._credentials = Credentials(provider, key, headers or {}, secret_headers or {})
        self._route = route(provider.url(base_url, model))
        streaming, _ = route(provider.url(base_url, model, stream=True))
        self._urls = {False: str(self._route[0].url), True: str(streaming.url)}
        self._lines = [Line(*self._route)]
        self._idle, self._closed = self._lines.copy(), threading.Event()
        self._host = re.compile(rf"(?<![\w.-]){re.escape(urlsplit(base_url).hostname or '')}\b")
        threading.Thread(target=self._watch, daemon=True).start()

    def post(
        self,
        body: bytes,
        *,
        stream: bool = False,
        on_chunk: OnChunk | None = None,
        passed: Mapping[str, str] | None = None,
    ) -> Exchange:
        """Network trouble comes back as a Failure, never as an exception.

        `stream` says that the body asks for one, but either kind of reply is read. `on_chunk` gets
        a stream's lines as they come, free of secrets, and gets nothing of any other reply.
        `passed` are an outside agent's headers.
        """
        try:
            headers = self._credentials.headers()
        except BenchlockError as error:
            return Exchange(None, None, Failure(Fault.ACCESS, str(error)), 0)
        sent = self._credentials.with_agents(headers, passed) if passed else headers
        started, line = time.monotonic(), self._free_line()
        try:
            status, reply, outcome = self._call(line, body, sent, stream, on_chunk)
        finally:
            line.deadline = math.inf
            self._idle.append(line)
        latency_ms = round((time.monotonic() - started) * 1000)
        if status == 401 and isinstance(outcome, Failure):
            outcome = self._with_new_key(outcome, headers)
        return Exchange(status, reply, outcome, latency_ms)

    def close(self) -> None:
        self._closed.set()
        for line in self._lines:
            line.adapter.close()

    def _call(
        self,
        line: Line,
        body: bytes,
        headers: Mapping[str, str],
        stream: bool,
        on_chunk: OnChunk | None,
    ) -> tuple[int | None, bytes | None, Completion | Failure]:
        # Any other reply is silent until it is whole.
        silence_s = self._idle_timeout_s if stream else self._timeout_s
        if stream:
            headers = overlaid(headers, {"Accept": "text/event-stream, application/json"})
        try:
            sent = self._addressed(body, stream, headers)
            response = line.send(*sent, headers, self._timeout_s, silence_s)
        except _NETWORK_ERRORS as error:
            return None, None, self._network_failure(error, line)
        reply = _Reply(self._credentials.redact, on_chunk if response.status < 300 else None)
        try:
            broken = reply.read(response, line)
        except _NETWORK_ERRORS as error:
            broken = self._network_failure(error, line)
        is_whole_or_lost = broken and not (self._reads_streams and is_stream(reply.body))
        if broken and (broken.fault is Fault.TOO_LARGE or is_whole_or_lost):
            return response.status, None, broken
        with _DECODING if len(reply.body) > _CHUNK_BYTES else nullcontext():
            kept, outcome = self._decode(response, bytes(reply.body))
        if isinstance(self._provider, Completions) and isinstance(outcome, Completion):
            outcome = self._provider.mismatch(body, bytes(reply.body)) or outcome
        # A stream that had come to its closing event stands, whatever befell its connection then.
        if broken and isinstance(outcome, Failure) and outcome.fault is Fault.CONNECTION:
            outcome = broken
        return response.status, kept, outcome

    def _addressed(
        self, body: bytes, stream: bool, headers: Mapping[str, str]
    ) -> tuple[str, str, bytes]:
        """The method, the URL and the bytes that carry a recorded request."""
        return "POST", self._urls[stream], body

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
        reply = self._credentials.redact(reply)
        outcome = self._provider.decode(response.status, reply, self._decoding)
        if isinstance(outcome, Completion):
            return reply, outcome
        cleaner = self._credentials.redact(reply, placeholders_too=True)
        # A placeholder may be a word of the format itself, and the fault must not change with it.
        again = self._provider.decode(response.status, cleaner, self._decoding)
        message = again.message if isinstance(again, Failure) else outcome.message
        outcome = replace(outcome, message=self._host.sub("[host]", message))
        return cleaner, with_headers(outcome, response.status, response.headers)

    def _with_new_key(self, failure: Failure, refused: Mapping[str, str]) -> Failure:
        try:
            is_renewed = self._credentials.renew(refused)
        except BenchlockError as error:
            return Failure(Fault.ACCESS, str(error))
        return replace(failure, should_retry=True) if is_renewed else failure

    def _network_failure(self, error: Exception, line: Line) -> Failure:
        """In our own words, since the libraries' messages hold hosts and headers."""
        if not line.socket:
            return Failure(Fault.UNREACHABLE, why_unreachable(error))
        if time.monotonic() >= line.deadline:
            late = f"no complete reply within {self._timeout_s:g} s (`execution.timeout_s`)"
            return Failure(Fault.TIMEOUT, late)
        if isinstance(error, _SILENCES) and self._idle_timeout_s < self._timeout_s:
            silent = f"nothing came for {self._idle_timeout_s:g} s (`execution.idle_timeout_s`)"
            return Failure(Fault.TIMEOUT, silent)
        if isinstance(error, urllib3.exceptions.DecodeError):
            return Failure(Fault.BAD_REPLY, "the reply could not be decompressed")
        return Failure(Fault.CONNECTION, "the connection broke before the reply was complete")


class _Reply:
    """A decompressed body as it arrives."""

    def __init__(self, redact: Callable[[bytes], bytes], on_chunk: OnChunk | None) -> None:
        self.body = bytearray()
        self._redact, self._on_chunk, self._relayed = redact, on_chunk, 0

    def read(self, response: urllib3.BaseHTTPResponse, line: Line) -> Failure | None:
        """It fails as soon as the body is too large."""
        try:
            while chunk := response.read1(_CHUNK_BYTES, decode_content=True):
                self.body += chunk
                if len(self.body) > MAX_REPLY_BYTES:
                    limit = MAX_STREAM_BYTES if is_stream(self.body) else MAX_REPLY_BYTES
                    if len(self.body) > limit:
                        return Failure(Fault.TOO_LARGE, f"the reply is over {limit >> 20} MiB")
                if self._on_chunk and b"\n" in chunk:
                    # Whole lines only, since a secret could lie across two chunks.
                    self._relay(self.body.rindex(b"\n") + 1)
            # A line that was cut looks like a server that hung up at the end of its reply.
            if time.monotonic() >= line.deadline:
                raise TimeoutError
            self._relay(len(self.body))
            return None
        finally:
            # A reply read to its end has given its socket back already; any other's is dropped.
            response.close()
            response.release_conn()

    def _relay(self, end: int) -> None:
        if self._on_chunk and end > self._relayed and is_stream(self.body):
            lines, self._relayed = bytes(self.body[self._relayed : end]), end
            try:
                self._on_chunk(self._redact(lines))
            except OSError:
                # The listener has gone. The rest is still read, for the record and for its cost.
                self._on_chunk = None


def why_unreachable(wrapped: Exception) -> str:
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
