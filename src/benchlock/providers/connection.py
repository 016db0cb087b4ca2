"""One model's HTTP endpoint: bytes out, and an account of what came back."""

import re
import ssl
import time
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

import requests
import urllib3
from requests.adapters import HTTPAdapter

from benchlock.errors import BenchlockError
from benchlock.providers.deadline import attempt, enforce_on
from benchlock.providers.policy import retry_after_s
from benchlock.providers.urls import is_loopback
from benchlock.providers.wire import Completion, Failure, Fault, Provider

MAX_REPLY_BYTES = 16 * 2**20
_CHUNK_BYTES = 2**16
# Sockets open only as calls need them, so this need only exceed any real concurrency.
_POOL_SIZE = 1024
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
        # Connecting and the TLS handshake each get this long, which keeps both in the deadline.
        self._timeout = urllib3.Timeout(connect=timeout_s / 2, read=timeout_s)
        key = _checked_key(key)
        self._echo = _echo_pattern(key) if key else None
        self._key_is_secret = len(key) >= _MIN_SECRET_CHARS
        self._headers = _HEADERS | provider.headers(key or None)
        self._pool, self._target = _open_pool(provider.url(base_url, model))
        self._host = re.compile(rf"(?<![\w.-]){re.escape(urlsplit(base_url).hostname or '')}\b")

    def post(self, body: bytes) -> Exchange:
        """Network trouble comes back as a Failure, never as an exception."""
        started = time.monotonic()
        attempt.begin(self._timeout_s)
        status = reply = None
        try:
            response = self._pool.urlopen(
                "POST",
                self._target,
                body,
                self._headers,
                retries=False,
                redirect=False,
                assert_same_host=False,
                timeout=self._timeout,
                preload_content=False,
            )
            status = response.status
            reply = _read(response)
        except (urllib3.exceptions.HTTPError, OSError, ValueError) as error:
            outcome: Completion | Failure = self._network_failure(error)
        else:
            if reply is None:
                outcome = Failure(Fault.TOO_LARGE, f"the reply is over {MAX_REPLY_BYTES >> 20} MiB")
            else:
                reply, outcome = self._decode(response, reply)
        return Exchange(status, reply, outcome, round((time.monotonic() - started) * 1000))

    def close(self) -> None:
        self._pool.close()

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

    def _network_failure(self, error: Exception) -> Failure:
        """In our own words, since the libraries' messages hold hosts and headers."""
        if not attempt.connected:
            return Failure(Fault.UNREACHABLE, _why_unreachable(error))
        if time.monotonic() >= attempt.deadline:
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


def _open_pool(url: str) -> tuple[urllib3.HTTPConnectionPool, str]:
    """A pool and a request target, with the proxy and the CAs that requests would choose.

    requests works all this out anew for every call, which costs more than the call itself.
    """
    request = _prepared(url)
    with requests.Session() as session:
        found = session.merge_environment_settings(request.url, {}, None, None, None)
    # A proxy's loopback is not this machine's.
    proxies = {} if is_loopback(url) else found["proxies"]
    adapter = HTTPAdapter(pool_maxsize=_POOL_SIZE)
    try:
        pool = adapter.get_connection_with_tls_context(request, found["verify"], proxies)
        adapter.cert_verify(pool, url, found["verify"], None)  # type: ignore[no-untyped-call]
    except ValueError:
        raise BenchlockError("the proxy is unusable: check HTTPS_PROXY and HTTP_PROXY") from None
    except OSError:
        raise BenchlockError("the CA bundle is missing: check REQUESTS_CA_BUNDLE") from None
    assert isinstance(pool, urllib3.HTTPConnectionPool)
    enforce_on(pool)
    return pool, adapter.request_url(request, proxies)


def _prepared(url: str) -> requests.PreparedRequest:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and "@" not in parts.netloc:
            return requests.Request("POST", url).prepare()
    except ValueError:
        pass
    raise BenchlockError(
        "`base_url` must be an http:// or https:// address with no user name or password in it"
    )


def _read(response: urllib3.BaseHTTPResponse) -> bytes | None:
    """The decompressed body, or None as soon as it is too large."""
    body = bytearray()
    try:
        for chunk in response.stream(_CHUNK_BYTES, decode_content=True):
            body += chunk
            if len(body) > MAX_REPLY_BYTES:
                return None
        return bytes(body)
    finally:
        # A reply read to its end has given its socket back already; any other's is dropped.
        response.close()
        response.release_conn()


def _why_unreachable(error: Exception) -> str:
    if isinstance(error, urllib3.exceptions.ProxyError):
        return "could not connect through the proxy"
    if isinstance(error, urllib3.exceptions.NameResolutionError):
        return "the server's name did not resolve"
    if isinstance(error, urllib3.exceptions.SSLError):
        if any(isinstance(cause, ssl.SSLCertVerificationError) for cause in error.args):
            return "the server's certificate is not trusted (REQUESTS_CA_BUNDLE names other CAs)"
        return "the TLS handshake failed"
    return "could not connect to the server"
