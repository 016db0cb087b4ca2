"""A Chat Completions server on loopback that says 42. A GET gives the number of calls so far."""

import argparse
import asyncio
import json
import re
import secrets
from functools import cache

from prose import words

USAGE = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
STREAM_HEAD = (
    b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
)
# A stream's events leave in bursts, so that this server takes little of the machine.
BURST = 20


@cache
def whole(command=None):
    message = {"role": "assistant", "content": "42"}
    if command:
        function = {"name": "run_command", "arguments": json.dumps({"command": command})}
        message["tool_calls"] = [{"id": "call", "type": "function", "function": function}]
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if command else "stop"}
    reply = {"id": "1", "object": "chat.completion", "created": 0, "model": "fixed"}
    return json.dumps(reply | {"choices": [choice], "usage": USAGE}).encode()


def events(tokens, seed):
    """An event for each word, and an HTTP chunk for each event, as real servers send them."""
    envelope = {"id": f"chatcmpl-{secrets.token_hex(14)}", "object": "chat.completion.chunk"}
    envelope |= {"created": 1_750_000_000 + seed, "model": "fixed", "system_fingerprint": "fp_1"}

    def event(delta, finish=None):
        choice = {"index": 0, "delta": delta, "logprobs": None, "finish_reason": finish}
        return json.dumps(envelope | {"choices": [choice]}, separators=(",", ":"))

    usage = {"prompt_tokens": 100, "completion_tokens": tokens, "total_tokens": tokens + 100}
    each = event({"content": " %s"})
    data = [event({"role": "assistant"}), *(each % word for word in words(tokens, seed))]
    data += [event({}, "stop"), json.dumps(envelope | {"choices": [], "usage": usage}), "[DONE]"]
    return [f"{len(text) + 8:x}\r\ndata: {text}\n\n\r\n" for text in data] + ["0\r\n\r\n"]


class Client(asyncio.Protocol):
    calls = 0
    options = None

    def connection_made(self, transport):
        self.transport, self.received, self.size = transport, bytearray(), None

    def data_received(self, data):
        self.received += data
        if self.size is None and (end := self.received.find(b"\r\n\r\n")) >= 0:
            length = re.search(rb"(?i)content-length: *(\d+)", self.received[:end])
            self.size = end + 4 + (int(length[1]) if length else 0)
        if self.size is None or len(self.received) < self.size:
            return
        request, self.received, self.size = self.received, bytearray(), None
        if request.startswith(b"GET"):
            self.send(json.dumps({"calls": Client.calls}).encode())
            return
        Client.calls += 1
        loop, options = asyncio.get_running_loop(), self.options
        if options.tokens and re.search(rb'"stream": ?true', request):
            self.transport.write(STREAM_HEAD)
            self.stream(events(options.tokens, Client.calls), 0)
            return
        goes_on = options.turns and request.count(b'"tool_call_id"') < options.turns - 1
        reply = whole(options.command if goes_on else None)
        loop.call_later(options.latency_ms / 1000, self.send, reply)

    def send(self, body):
        self.transport.write(HEAD % len(body) + body)

    def stream(self, chunks, start):
        self.transport.write("".join(chunks[start : start + BURST]).encode())
        if start + BURST < len(chunks):
            asyncio.get_running_loop().call_later(0.005, self.stream, chunks, start + BURST)


async def serve():
    server = await asyncio.get_running_loop().create_server(Client, "127.0.0.1", 0, backlog=1024)
    print(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1", flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--latency-ms", type=float, default=0)
    parser.add_argument("--tokens", type=int, default=0, help="stream so many, where asked to")
    parser.add_argument("--turns", type=int, default=0, help="play an agent for so many")
    parser.add_argument("--command", help="what the agent runs in each turn but the last")
    Client.options = parser.parse_args()
    asyncio.run(serve())
