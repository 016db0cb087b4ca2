"""A Chat Completions server on loopback that says 42. A GET gives the number of calls so far."""

import argparse
import asyncio
import json
import re

CHOICE = {"index": 0, "message": {"role": "assistant", "content": "42"}, "finish_reason": "stop"}
USAGE = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
REPLY = {"id": "1", "object": "chat.completion", "created": 0, "model": "fixed"}
REPLY_BODY = json.dumps(REPLY | {"choices": [CHOICE], "usage": USAGE}).encode()
HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"


class Client(asyncio.Protocol):
    calls = 0
    latency_s = 0.0

    def connection_made(self, transport):
        self.transport, self.received = transport, b""

    def data_received(self, data):
        self.received += data
        head, ended, body = self.received.partition(b"\r\n\r\n")
        length = re.search(rb"(?i)content-length: *(\d+)", head)
        if not ended or (length and len(body) < int(length[1])):
            return
        self.received = b""
        if head.startswith(b"GET"):
            self.send(json.dumps({"calls": Client.calls}).encode())
        else:
            Client.calls += 1
            asyncio.get_running_loop().call_later(self.latency_s, self.send, REPLY_BODY)

    def send(self, body):
        self.transport.write(HEAD % len(body) + body)


async def serve():
    server = await asyncio.get_running_loop().create_server(Client, "127.0.0.1", 0, backlog=1024)
    print(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1", flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--latency-ms", type=float, default=0)
    Client.latency_s = parser.parse_known_args()[0].latency_ms / 1000
    asyncio.run(serve())
