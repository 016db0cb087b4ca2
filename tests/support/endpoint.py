"""A scripted Chat Completions server on loopback. It counts calls, as a provider's bill would."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Raw:
    """A reply exactly as given. A body that is not bytes is sent as JSON."""

    status: int
    body: object
    headers: dict = field(default_factory=dict)


def completion(content, finish="stop", **message):
    choice = {"index": 0, "finish_reason": finish}
    choice["message"] = {"role": "assistant", "content": content, **message}
    usage = {"prompt_tokens": 100, "completion_tokens": 10}
    return Raw(200, {"model": "scripted-1", "choices": [choice], "usage": usage})


def failure(status, code="failed", message="It failed", **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return Raw(status, {"error": {"code": code, "type": code, "message": message}}, headers)


def prompt_of(request):
    return next(each["content"] for each in request["messages"] if each["role"] == "user")


class Endpoint:
    """`script` maps a request's JSON to a reply's text, to a Raw, or to None to hang up."""

    def __init__(self):
        self.script = lambda request: "42"
        self.other_routes = lambda method, path, headers, body: NotImplemented
        self.requests = []
        self.headers = []
        self.paths = []
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.endpoint = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def calls(self):
        return len(self.requests)

    def close(self):
        self._server.shutdown()
        self._server.server_close()


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request, client_address):
        pass  # Tests kill clients in mid-call.


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        endpoint = self.server.endpoint
        sent = self.rfile.read(int(self.headers["Content-Length"] or 0))
        reply = endpoint.other_routes(self.command, self.path, self.headers, sent)
        if reply is NotImplemented and self.command == "GET":
            reply = failure(404)
        elif reply is NotImplemented:
            endpoint.requests.append(request := json.loads(sent))
            endpoint.headers.append(dict(self.headers))
            endpoint.paths.append(self.path)
            reply = endpoint.script(request)
        if reply is None:
            self.close_connection = True
            return
        reply = completion(reply) if isinstance(reply, str) else reply
        body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        for name, value in {"Content-Length": len(body), **reply.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        self.do_POST()

    def do_PUT(self):
        self.do_POST()

    def log_message(self, *_):
        pass
