"""Sending with `requests`, under one deadline for the whole exchange.

A socket's timeout starts afresh with every read, so a reply that drips never meets it. Each call
therefore has a line to itself, which another thread can cut.
"""

import math
import os
import socket
import time
import urllib.request
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, cast
from urllib.parse import SplitResult, urlsplit

import requests
import urllib3
from requests.adapters import HTTPAdapter
from requests.utils import address_in_network, is_ipv4_address, is_valid_cidr

from benchlock.core.errors import BenchlockError
from benchlock.core.variables import variables
from benchlock.models.urls import is_loopback

# A call can be silent for longer than routers remember an idle connection. Probes remind them, and
# find out a peer that has gone. Linux and macOS each have their own name for the first delay.
_PROBES = {"TCP_KEEPIDLE": 60, "TCP_KEEPALIVE": 60, "TCP_KEEPINTVL": 30, "TCP_KEEPCNT": 5}
_SOCKET_OPTIONS = [
    (socket.IPPROTO_TCP, socket.TCP_NODELAY, 1),
    (socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1),
    *((socket.IPPROTO_TCP, getattr(socket, n), _PROBES[n]) for n in _PROBES if hasattr(socket, n)),
]


def route(url: str) -> tuple[requests.PreparedRequest, Mapping[str, Any]]:
    """The request and the environment's proxies and CAs, which cost more to find than a call."""
    with suppress(ValueError), requests.Session() as session:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and "@" not in parts.netloc:
            request = requests.Request("POST", url).prepare()
            own = variables()
            verify = own.get("REQUESTS_CA_BUNDLE") or own.get("CURL_CA_BUNDLE") or True
            # As in the environment, a name in lower case wins.
            added = {
                name.lower().removesuffix("_proxy"): value
                for name, value in sorted(own.added.items())
                if name.lower().endswith("_proxy")
                and not os.environ.keys() & {name.lower(), name.upper()}
            }
            found = session.merge_environment_settings(request.url, added, True, verify, None)
            exempt = own.get("no_proxy") or own.get("NO_PROXY") or ""
            # A proxy's loopback is not this machine's.
            is_direct = is_loopback(url) or _is_exempt(parts, exempt)
            return request, {**found, "proxies": {} if is_direct else found["proxies"]}
    raise BenchlockError(
        "`base_url` must be an http:// or https:// address with no user name or password in it"
    )


def _is_exempt(url: SplitResult, no_proxy: str) -> bool:
    """`requests` would put this list into the process's environment in order to read it."""
    host, entries = url.hostname or "", no_proxy.replace(" ", "").split(",")
    networks = filter(is_valid_cidr, entries) if is_ipv4_address(host) else ()
    return any(address_in_network(host, each) for each in networks) or bool(
        urllib.request.proxy_bypass_environment(url.netloc, {"no": no_proxy})  # type: ignore[attr-defined]
    )


class _FixedAdapter(HTTPAdapter):
    """For one server. It keeps what its base would work out again for every call."""

    def __init__(self, request: requests.PreparedRequest, verify: Any, proxies: Any) -> None:
        super().__init__(pool_maxsize=1)
        self._last: tuple[str | None, str] = None, ""
        self.pool: Any = super().get_connection_with_tls_context(request, verify, proxies)
        super().cert_verify(self.pool, request.url, verify, None)  # type: ignore[no-untyped-call]

    def get_connection_with_tls_context(self, *_: Any, **__: Any) -> Any:
        return self.pool

    def cert_verify(self, *_: Any, **__: Any) -> None:
        """The pool has its CAs already."""

    def request_url(self, request: requests.PreparedRequest, proxies: Any) -> str:
        if request.url != self._last[0]:
            self._last = request.url, super().request_url(request, proxies)
        return self._last[1]

    def build_response(self, req: requests.PreparedRequest, resp: Any) -> Any:
        """As it came, since cookies and encodings are of no use here."""
        return resp


class Line:
    """One kept-alive connection, for one call at a time."""

    deadline = math.inf
    socket: Any = None
    """Set as a request's body starts to leave. Until then nothing can have been charged."""
    _connection: Any = None

    def __init__(self, request: requests.PreparedRequest, settings: Mapping[str, Any]) -> None:
        self._request, self._settings = request.copy(), settings
        try:
            self.adapter = _FixedAdapter(request, settings["verify"], settings["proxies"])
        except ValueError:
            raise BenchlockError("the proxy is unusable: check HTTPS_PROXY, HTTP_PROXY") from None
        except OSError:
            raise BenchlockError("the CA bundle is missing: check REQUESTS_CA_BUNDLE") from None
        pool = self.adapter.pool
        self._new_connection, pool.ConnectionCls = pool.ConnectionCls, self._connect

    def send(
        self,
        method: str,
        url: str,
        body: bytes,
        headers: Mapping[str, str],
        timeout_s: float,
        silence_s: float,
    ) -> urllib3.BaseHTTPResponse:
        """The URL is one on the line's own server."""
        self.socket, self.deadline = None, time.monotonic() + timeout_s
        request: Any = self._request
        request.method, request.url = method, url
        request.headers = {**headers, "Content-Length": str(len(body))}
        request.body = self._leaving(body)
        # Connecting and the TLS handshake each get half, which keeps both in the deadline.
        raw = self.adapter.send(request, timeout=(timeout_s / 2, silence_s), **self._settings)
        return cast(urllib3.BaseHTTPResponse, raw)

    def cut_if_late(self) -> None:
        held = self.socket or getattr(self._connection, "sock", None)
        if held and time.monotonic() >= self.deadline:
            with suppress(OSError):
                # Beneath any TLS, whose state belongs to the thread that is reading.
                socket.socket.shutdown(getattr(held, "socket", held), socket.SHUT_RDWR)

    def _connect(self, **options: Any) -> Any:
        self._connection = self._new_connection(**options | {"socket_options": _SOCKET_OPTIONS})
        return self._connection

    def _leaving(self, body: bytes) -> Iterator[bytes]:
        self.socket = self._connection.sock
        yield body
