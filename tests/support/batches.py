"""OpenAI's and Anthropic's batch APIs on a scripted endpoint, in shapes that their SDKs accept."""

import json
import random
import threading
from dataclasses import dataclass, field
from email.parser import BytesParser
from email.policy import HTTP
from urllib.parse import parse_qs, urlsplit

from support.endpoint import Raw, completion, failure
from support.vendor_replies import REPLIES

_MOMENT = "2026-01-01T00:00:00Z"
_COUNTS = ("processing", "succeeded", "errored", "canceled", "expired")


@dataclass
class Job:
    id: str
    requests: dict
    """Each body, by its custom_id."""
    asked: dict
    """The rest of what made the batch."""
    state: str = "in_progress"
    results: dict = field(default_factory=dict)
    """A Raw for each request that was run."""
    refusal: str | None = None

    @property
    def has_ended(self):
        return self.state not in ("in_progress", "cancelling")


def anthropic_reply(text):
    usage = {"input_tokens": 100, "output_tokens": 10, "service_tier": "batch"}
    said = {"content": [{"type": "text", "text": text}], "stop_reason": "end_turn", "usage": usage}
    return Raw(200, REPLIES["anthropic"] | said)


def responses_reply(text):
    message = {"type": "message", "content": [{"type": "output_text", "text": text}]}
    usage = {"input_tokens": 100, "output_tokens": 10}
    return Raw(200, {"status": "completed", "output": [message], "usage": usage})


REPLY = {"openai": completion, "openai-responses": responses_reply, "anthropic": anthropic_reply}


class Vendor:
    """Requests are run through the endpoint's script, and counted with its direct calls.

    A batch ends when it is first asked after, unless the vendor is `holding`.
    """

    def __init__(self, endpoint):
        self.jobs, self.files = [], {}
        self.holding = False
        self.page_size = 100
        self.refuses = lambda job: None
        """The code for which OpenAI would fail the batch whole."""
        self.meddle = lambda method, path, serve: serve()
        """Stands between the client and each route."""
        self._endpoint, self._turn = endpoint, threading.RLock()
        endpoint.other_routes = self._route

    def end(self, job, state="completed", run=None):
        """Runs the first `run` of its requests, or all."""
        with self._turn:
            for name, body in list(job.requests.items())[:run]:
                if name not in job.results:
                    self._endpoint.requests.append(body)
                    reply = self._endpoint.script(body)
                    job.results[name] = completion(reply) if isinstance(reply, str) else reply
            job.state = state

    def add(self, requests, **asked):
        self.jobs.append(job := Job(f"batch_{len(self.jobs) + 1}", requests, asked))
        job.refusal = self.refuses(job)
        return job

    @property
    def sizes(self):
        return [len(job.requests) for job in self.jobs]

    def _route(self, method, address, headers, body):
        parts = urlsplit(address)
        path = parts.path.removeprefix("/v1/")
        if not path.startswith(("files", "batches", "messages/batches")):
            return NotImplemented

        def serve():
            with self._turn:
                return self._serve(method, path, parse_qs(parts.query), headers, body)

        return self.meddle(method, path, serve)

    def _serve(self, method, path, query, headers, body):
        shown = self._as_anthropic if path.startswith("messages/") else self._as_openai
        match method, path.removeprefix("messages/").split("/"):
            case "POST", ["files"]:
                return self._upload(headers, body)
            case "GET", ["files", name, "content"]:
                return Raw(200, self.files[name])
            case "POST", ["batches"]:
                return Raw(200, shown(self._create(json.loads(body))))
            case "GET", ["batches"]:
                return self._page(query, shown)
            case _, ["batches", name, *rest] if job := self._named(name):
                if rest == ["results"]:
                    return Raw(200, _jsonl(_anthropic_results(job)))
                if rest == ["cancel"]:
                    job.state = "cancelling"
                else:
                    self._advance(job)
                return Raw(200, shown(job))
        return failure(404, "not_found_error", "No such thing")

    def _named(self, name):
        return next((job for job in self.jobs if job.id == name), None)

    def _advance(self, job):
        if job.refusal:
            job.state = "failed"
        elif job.state == "cancelling":
            job.state = "cancelled"
        elif not (job.has_ended or self.holding):
            self.end(job)

    def _upload(self, headers, body):
        head = f"Content-Type: {headers['Content-Type']}\r\n\r\n".encode()
        form = {
            part.get_param("name", header="content-disposition"): part
            for part in BytesParser(policy=HTTP).parsebytes(head + body).iter_parts()
        }
        assert form["purpose"].get_payload() == "batch"
        assert form["file"].get_filename().endswith(".jsonl")
        name = f"file-{len(self.files)}"
        self.files[name] = form["file"].get_payload(decode=True)
        about = {"bytes": len(self.files[name]), "filename": form["file"].get_filename()}
        usual = {"object": "file", "created_at": 0, "purpose": "batch", "status": "processed"}
        return Raw(200, {"id": name, **about, **usual})

    def _create(self, asked):
        if "requests" in asked:
            lines, key = asked.pop("requests"), "params"
        else:
            lines = list(map(json.loads, self.files[asked["input_file_id"]].splitlines()))
            assert {(each["method"], each["url"]) for each in lines} == {
                ("POST", asked["endpoint"])
            }
            key = "body"
        requests = {each["custom_id"]: each[key] for each in lines}
        assert len(requests) == len(lines) and max(map(len, requests)) <= 64
        assert not any("stream" in each for each in requests.values())
        return self.add(requests, **asked)

    def _page(self, query, shown):
        jobs = self.jobs[::-1]
        for cursor in query.get("after", []) + query.get("after_id", []):
            jobs = jobs[jobs.index(self._named(cursor)) + 1 :]
        page = jobs[: min(self.page_size, int(query.get("limit", [20])[0]))]
        for job in page:
            self._advance(job)
        ends = {"first_id": page[0].id, "last_id": page[-1].id} if page else {}
        data = list(map(shown, page))
        return Raw(200, {"object": "list", "data": data, "has_more": page != jobs, **ends})

    def _as_openai(self, job):
        lines = list(_openai_results(job)) if job.has_ended and not job.refusal else []
        good = [each for each in lines if (each["response"] or {}).get("status_code") == 200]
        bad = [each for each in lines if each not in good]
        shown = {"id": job.id, "object": "batch", "created_at": 0, "status": job.state, **job.asked}
        for kind, held in (("output", good), ("error", bad)):
            self.files[name := f"file-{job.id}-{kind}"] = _jsonl(held)
            shown[f"{kind}_file_id"] = name if held else None
        if job.state == "failed":
            shown["errors"] = {"data": [{"code": job.refusal, "message": f"Said {job.refusal}"}]}
        counts = {"total": len(job.requests), "completed": len(good), "failed": len(bad)}
        return shown | {"request_counts": counts}

    def _as_anthropic(self, job):
        kinds = [each["result"]["type"] for each in _anthropic_results(job)]
        kinds = kinds if job.has_ended else ["processing"] * len(kinds)
        running = "canceling" if job.state == "cancelling" else "in_progress"
        results = f"{self._endpoint.url}/messages/batches/{job.id}/results"
        return {
            "id": job.id,
            "type": "message_batch",
            "created_at": _MOMENT,
            "expires_at": _MOMENT,
            "processing_status": "ended" if job.has_ended else running,
            "request_counts": {kind: kinds.count(kind) for kind in _COUNTS},
            "results_url": results if job.has_ended else None,
        }


def _openai_results(job):
    for name in job.requests:
        line = {"id": f"req_{name}", "custom_id": name, "response": None, "error": None}
        if reply := job.results.get(name):
            yield line | {"response": {"status_code": reply.status, "body": reply.body}}
        elif job.state == "expired":  # A cancelled batch leaves the rest out.
            yield line | {"error": {"code": "batch_expired", "message": "It was not run"}}


def _anthropic_results(job):
    for name in job.requests:
        if (reply := job.results.get(name)) is None:
            result = {"type": "expired" if job.state == "expired" else "canceled"}
        elif reply.status == 200:
            result = {"type": "succeeded", "message": reply.body}
        else:
            result = {"type": "errored", "error": {"type": "error", **reply.body}}
        yield {"custom_id": name, "result": result}


def _jsonl(lines):
    lines = [json.dumps(each).encode() + b"\n" for each in lines]
    random.Random(0).shuffle(lines)
    return b"".join(lines)
