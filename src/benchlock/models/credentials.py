"""A model's key and headers, and keeping their secrets out of what is stored."""

import re
import subprocess
import threading
import time
from collections.abc import Callable, Mapping

from benchlock.core.errors import BenchlockError
from benchlock.core.variables import variables
from benchlock.models.wire import Server

Key = str | Callable[[], str] | None

KEY_LIFETIME_S = 300
KEY_PLACEHOLDER = "{key}"
_COMMAND_TIMEOUT_S = 60
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_FRAMING = ("content-length", "transfer-encoding", "accept-encoding")
_BETAS = "anthropic-beta"
_USUAL_HEADERS = {
    "Content-Type": "application/json",
    "Accept": "application/json",
    "Accept-Encoding": "gzip",
    "User-Agent": "benchlock",
}


def key_from_command(command: str) -> str:
    """What a shell command prints. Its errors go to the terminal, and so reach no record."""
    try:
        done = subprocess.run(
            command,
            shell=True,
            env=variables(),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            timeout=_COMMAND_TIMEOUT_S,
        )
    except subprocess.TimeoutExpired:
        raise BenchlockError(f"`api_key_command` took over {_COMMAND_TIMEOUT_S} s") from None
    if done.returncode:
        raise BenchlockError(f"`api_key_command` failed with exit code {done.returncode}")
    if not (key := done.stdout.decode(errors="replace").strip()):
        raise BenchlockError("`api_key_command` printed no key")
    return key


class Credentials:
    """Safe to share between threads. A key that is a callable is renewed as it grows old."""

    def __init__(
        self, provider: Server, key: Key, plain: Mapping[str, str], secret: Mapping[str, str]
    ) -> None:
        self._provider = provider
        self._extra = _checked_headers({**plain, **secret})
        self._fetch = key if callable(key) else None
        self._variables = variables()
        self._variables.conceal(*secret.values())
        self._lock = threading.Lock()
        self._adopt(key() if callable(key) else key or "")

    def headers(self) -> Mapping[str, str]:
        if self._fetch:
            with self._lock:
                if time.monotonic() - self._fetched_at >= KEY_LIFETIME_S:
                    self._adopt(self._fetch())
        return self._headers

    def with_agents(self, headers: Mapping[str, str], passed: Mapping[str, str]) -> dict[str, str]:
        """Adds an agent's headers. Those of the model's file win, but lists of betas add up."""
        own = {name.lower(): value for name, value in self._extra.items()}
        added = {name: value for name, value in passed.items() if name not in own}
        if _BETAS in own and _BETAS in passed:
            added[_BETAS] = f"{own[_BETAS]},{passed[_BETAS]}"
        return overlaid(headers, added)

    def renew(self, refused: Mapping[str, str]) -> bool:
        """The server has refused these headers. True if there are others to try now."""
        with self._lock:
            if self._fetch and self._headers is refused:
                self._adopt(self._fetch())
            return self._headers != refused

    def redact(self, reply: bytes, *, placeholders_too: bool = False) -> bytes:
        return self._variables.secrets.redact_bytes(reply, is_failure=placeholders_too)

    def _adopt(self, key: str) -> None:
        key = _checked_key(key)
        self._variables.conceal(key)
        is_placed = any(KEY_PLACEHOLDER in value for value in self._extra.values())
        if is_placed and not key:
            raise BenchlockError(
                f"`headers` uses {KEY_PLACEHOLDER}: set `api_key_env` or `api_key_command`"
            )
        self._headers = overlaid(
            _USUAL_HEADERS | self._provider.headers(None if is_placed else key or None),
            {name: value.replace(KEY_PLACEHOLDER, key) for name, value in self._extra.items()},
        )
        self._fetched_at = time.monotonic()


def overlaid(headers: Mapping[str, str], over: Mapping[str, str]) -> dict[str, str]:
    """Names match in any case."""
    replaced = {name.lower() for name in over}
    return {**{name: headers[name] for name in headers if name.lower() not in replaced}, **over}


def _checked_headers(headers: Mapping[str, str]) -> dict[str, str]:
    for name, value in headers.items():
        if not _HEADER_NAME.fullmatch(name):
            raise BenchlockError("a header's name may hold no space, colon or non-ASCII character")
        if name.lower() in _FRAMING:
            raise BenchlockError(f"the header {name} is Benchlock's to set: remove it")
        if not _fits_a_header(value.strip()):
            raise BenchlockError(f"the header {name} holds a line break or a non-ASCII character")
    return {name: value.strip() for name, value in headers.items()}


def _checked_key(key: str) -> str:
    if not _fits_a_header(key := key.strip()):
        raise BenchlockError(
            "the API key holds a line break or another character that cannot go in a header: "
            "check the variable that `api_key_env` names, or what `api_key_command` prints"
        )
    return key


def _fits_a_header(value: str) -> bool:
    return value.isascii() and value.isprintable()
