"""A loopback stand-in for the Hugging Face hub, with the data set lab/sums."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

TOKEN = "hf_" + "sevenEightNine" * 2


class Hub(ThreadingHTTPServer):
    """It lists one file to a page, and sends downloads on to a second server, as to a CDN."""

    def __init__(self, storage=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.storage, self.commits, self.requests = storage, {}, []
        self.head, self.gated, self.private = None, False, False
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def push(self, files):
        self.head = hashlib.sha1(repr(files).encode()).hexdigest()
        self.commits[self.head] = self.storage.commits[self.head] = files

    def close(self):
        self.shutdown()
        self.server_close()


def _entry(name, files):
    return {"type": "file", "path": name, "size": len(files[name].encode()), "oid": "0"}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, url = self.server, urlsplit(self.path)
        hub.requests.append((self.path, self.headers.get("Authorization")))
        parts = [unquote(each) for each in url.path.removeprefix("/api").split("/")[1:]]
        if hub.storage is None:
            return self.send(200, hub.commits[parts[0]]["/".join(parts[1:])].encode())
        is_known = self.headers.get("Authorization") == f"Bearer {TOKEN}"
        if parts[1:3] != ["lab", "sums"] or (hub.private and not is_known):
            return self.refuse(401, "RepoNotFound")
        parts += ["revision", "main"] * (len(parts) == 3)
        action, commit, name = parts[3], parts[4].replace("main", hub.head), "/".join(parts[5:])
        if (files := hub.commits.get(commit)) is None:
            return self.refuse(404, "RevisionNotFound")
        if action == "revision":
            about = {"id": "lab/sums", "sha": commit, "gated": hub.gated, "private": hub.private}
            return self.send(200, json.dumps(about).encode())
        if action == "paths-info":
            asked = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())["paths"]
            found = [_entry(each, files) for each in asked if each in files]
            return self.send(200, json.dumps(found).encode())
        if not (under := sorted((each for each in files if each.startswith(name)), reverse=True)):
            return self.refuse(404, "EntryNotFound")
        if action == "tree":
            page = int(parse_qs(url.query).get("page", [0])[0])
            entry = _entry(under[page], files)
            link = {"Link": f'<{hub.url}{url.path}?page={page + 1}>; rel="next"'}
            return self.send(200, json.dumps([entry]).encode(), link if under[page + 1 :] else {})
        if hub.gated and not is_known:
            return self.refuse(403, "GatedRepo")
        content = files[name].encode()
        headers = {
            "Location": f"http://localhost:{hub.storage.server_port}/{commit}/{name}",
            "X-Repo-Commit": commit,
            "X-Linked-Etag": hashlib.sha256(content).hexdigest(),
            "X-Linked-Size": len(content),
        }
        return self.send(302, b"", headers)

    def do_HEAD(self):
        self.do_GET()

    def do_POST(self):
        self.do_GET()

    def refuse(self, status, code):
        self.send(status, b"", {"X-Error-Code": code})

    def send(self, status, body, headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body * (self.command == "GET"))

    def log_message(self, *arguments):
        pass
