"""The HTTP that an agent meets: one request to a connection, whose end is the reply's end."""

import json
import secrets
import select
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler

# What an agent can make this process hold. Its other connections wait in the kernel's queue.
_CONNECTIONS = 16
_MAX_BODY_BYTES = 32 << 20
_SILENCE_S = 60
_POLL_S = 0.02
_KEY_HEADERS = ("Authorization", "X-Api-Key", "X-Goog-Api-Key", "Api-Key")
OUTSIDE_TRIAL = (
    "a model may be called only while the function runs: not at import, and not after it returned"
)


class Visit(BaseHTTPRequestHandler):
    """One request, and the means to answer it."""

    timeout = _SILENCE_S
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def __init__(self, connection: socket.socket, answer: Callable[["Visit"], None]) -> None:
        self.has_begun = False
        self.is_delivered = True
        self.body: bytes | None = None
        """None if it is too large."""
        self._answer = answer
        super().__init__(connection, ("", 0), None)  # type: ignore[arg-type]

    def do_POST(self) -> None:
        self.close_connection = True
        self.body = self._read_body()
        self._answer(self)

    do_GET = do_PUT = do_PATCH = do_DELETE = do_HEAD = do_CONNECT = do_POST  # noqa: N815

    def log_message(self, format: str, *args: object) -> None:
        pass

    def has_key(self, key: str) -> bool:
        given = [self.headers.get(name, "").removeprefix("Bearer ") for name in _KEY_HEADERS]
        given.append(self.path.partition("key=")[2].partition("&")[0])
        return any(secrets.compare_digest(each.encode(), key.encode()) for each in given)

    def has_left(self) -> bool:
        watch = select.poll()
        watch.register(self.connection, select.POLLIN)
        try:
            return bool(watch.poll(0)) and not self.connection.recv(1, socket.MSG_PEEK)
        except OSError:
            return True

    def relay(self, lines: bytes) -> None:
        """A piece of a stream."""
        self._write(200, {"Content-Type": "text/event-stream"}, lines)

    def reply(self, status: int, body: bytes) -> None:
        self._write(status, {"Content-Type": "application/json", "Content-Length": len(body)}, body)

    def refuse(self, status: int, message: str, code: str = "invalid_request_error") -> None:
        """In a shape that the SDKs of all four APIs read."""
        error = {"type": "invalid_request_error", "code": code, "message": f"Benchlock: {message}"}
        self.reply(status, json.dumps({"type": "error", "error": error}).encode())

    def _write(self, status: int, headers: dict[str, object], data: bytes) -> None:
        if not self.is_delivered:
            return
        try:
            if not self.has_begun:
                self.has_begun, self.is_delivered = True, not self.has_left()
                self.send_response_only(status)
                for name, value in {**headers, "Connection": "close"}.items():
                    self.send_header(name, str(value))
                self.end_headers()
            self.wfile.write(data)
        except OSError:
            pass  # Clients hang up as soon as they have read a stream's closing event.

    def _read_body(self) -> bytes | None:
        if self.headers.get("Transfer-Encoding", "").lower() != "chunked":
            size = int(self.headers.get("Content-Length", 0))
            return self.rfile.read(size) if 0 <= size <= _MAX_BODY_BYTES else None
        body = bytearray()
        while size := int(self.rfile.readline(100).partition(b";")[0], 16):
            if not 0 < size <= _MAX_BODY_BYTES - len(body):
                return None
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline(100)
        return bytes(body)


@contextmanager
def serving(listener: socket.socket, answer: Callable[[Visit], None]) -> Iterator[None]:
    """At its end it hangs up on everyone, and waits for the answers that are under way."""
    visits: dict[threading.Thread, socket.socket] = {}
    closing = threading.Event()

    def visit(connection: socket.socket) -> None:
        # The agent hung up, or spoke no HTTP.
        with connection, suppress(OSError, ValueError):
            Visit(connection, answer)

    def accept() -> None:
        listener.settimeout(_POLL_S)
        while not closing.is_set():
            for ended in [thread for thread in visits if not thread.is_alive()]:
                del visits[ended]
            if len(visits) >= _CONNECTIONS:
                closing.wait(_POLL_S)
                continue
            with suppress(OSError):
                connection, _ = listener.accept()
                thread = threading.Thread(target=visit, args=(connection,), daemon=True)
                visits[thread] = connection
                thread.start()

    acceptor = threading.Thread(target=accept, daemon=True)
    acceptor.start()
    try:
        yield
    finally:
        closing.set()
        acceptor.join()
        for connection in visits.values():
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        for thread in visits:
            thread.join()
