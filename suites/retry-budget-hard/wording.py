"""Writes an episode as the model reads it."""

from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

from episode import Call, Episode, Reply, Scope

# The phrases of http.HTTPStatus differ between versions of Python, and a prompt must not.
PHRASES = {
    200: "OK",
    202: "Accepted",
    404: "Not Found",
    409: "Conflict",
    429: "Too Many Requests",
    500: "Internal Server Error",
    502: "Bad Gateway",
    503: "Service Unavailable",
    504: "Gateway Timeout",
}


def describe(episode: Episode) -> str:
    return "\n\n".join(
        [
            _settings(episode),
            *(_host(host, episode) for host in episode["skews"]),
            "\n".join(_scope(name, scope) for name, scope in episode["scopes"].items()),
            *(_call(call, episode) for call in episode["calls"]),
            "How does each call end?",
        ]
    )


def _settings(episode: Episode) -> str:
    times = ("attempt_timeout", "base_delay", "max_backoff", "cooldown")
    return "\n".join(
        [
            f"The client's clock at t=0: {_date(0, episode)}",
            *(f"{name}: {episode[name]} ms" for name in times),
            f"trip_after: {episode['trip_after']}",
            f"budget: {episode['budget']} tokens",
        ]
    )


def _host(host: str, episode: Episode) -> str:
    return (
        f"> HEAD / HTTP/1.1\n> Host: {host}\n< HTTP/1.1 200 OK\n"
        f"< Date: {_date(episode['skews'][host], episode)}\n"
        f"< Key-Lifetime: {episode['key_lifetimes'][host] // 1000}"
    )


def _scope(name: str, scope: Scope) -> str:
    inside = f" in {scope['parent']}" if scope["parent"] else ""
    return f"Scope {name}{inside}: start {scope['start']}, timeout {scope['timeout']}"


def _call(call: Call, episode: Episode) -> str:
    lines = [
        f"Call {call['name']} in {call['scope']}: start {call['start']}, timeout {call['timeout']}",
        f"> {call['method']} {call['path']} HTTP/1.1",
        f"> Host: {call['host']}",
    ]
    if call["key"]:
        lines.append(f"> Idempotency-Key: {call['key']}")
    for number, reply in enumerate(call["replies"], 1):
        lines.append(f"Reply to attempt {number}, {reply['latency']} ms after it is sent:")
        lines += _reply(reply, episode)
    return "\n".join(lines)


def _reply(reply: Reply, episode: Episode) -> list[str]:
    lines = [f"< HTTP/1.1 {reply['status']} {PHRASES[reply['status']]}"]
    if "retry_at" in reply:
        lines.append(f"< Retry-After: {_date(reply['retry_at'], episode)}")
    if "retry_after_s" in reply:
        lines.append(f"< retry-after: {reply['retry_after_s']}")
    return lines


def _date(since_epoch: int, episode: Episode) -> str:
    moment = datetime.fromtimestamp(episode["epoch"], UTC) + timedelta(milliseconds=since_epoch)
    return format_datetime(moment, usegmt=True)
