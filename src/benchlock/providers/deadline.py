"""One deadline for a whole HTTP exchange.

A socket's timeout starts afresh with every read, so a reply that drips never meets it. Here each
read gets only the time that is left, with no second thread to watch the clock.
"""

import http.client
import io
import socket
import threading
import time
from typing import Any

from urllib3 import HTTPConnectionPool
from urllib3.connection import HTTPConnection


class _Attempt(threading.local):
    """The exchange that this thread is in."""

    deadline = 0.0
    connected = False
    """Until it is, no byte of the request has left, and nothing can have been charged."""

    def begin(self, timeout_s: float) -> None:
        self.deadline = time.monotonic() + timeout_s
        self.connected = False

    def time_left(self) -> float:
        left = self.deadline - time.monotonic()
        if left <= 0:
            raise TimeoutError
        return left


attempt = _Attempt()


def enforce_on(pool: HTTPConnectionPool) -> None:
    """Hold the pool's connections, be they plain, TLS or proxied, to `attempt`'s deadline."""
    pool.ConnectionCls = type("Connection", (_Connection, pool.ConnectionCls), {})


class _Reader(io.RawIOBase):
    def __init__(self, sock: socket.socket, stream: io.RawIOBase) -> None:
        self._socket, self._stream = sock, stream

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int | None:
        self._socket.settimeout(attempt.time_left())
        return self._stream.readinto(buffer)

    def close(self) -> None:
        self._stream.close()
        super().close()


class _Response(http.client.HTTPResponse):
    def __init__(self, sock: socket.socket, *args: Any, **kwargs: Any) -> None:
        super().__init__(sock, *args, **kwargs)
        self.fp = io.BufferedReader(_Reader(sock, self.fp.detach()))


class _Connection(HTTPConnection):
    response_class = _Response
    _unsent: list[bytes] | None = None

    def request(self, *args: Any, **kwargs: Any) -> None:
        if self.is_closed:
            self.connect()
        self.timeout = attempt.time_left()
        attempt.connected = True
        # Head and body leave together: each write hands the interpreter lock to another thread.
        self._unsent = []
        try:
            super().request(*args, **kwargs)
            super().send(b"".join(self._unsent))
        finally:
            self._unsent = None

    def send(self, data: Any) -> None:
        if self._unsent is None:
            super().send(data)
        else:
            self._unsent.append(data)
