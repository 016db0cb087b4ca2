"""Signing in by a link sent by email."""

import secrets
import time

from .members import MemberError

LINK = "https://board.example.com/enter/"
VALID_SECONDS = 15 * 60


class SignIn:
    """`send` takes an address and a text."""

    def __init__(self, directory, send, clock=time.monotonic):
        self._directory = directory
        self._send = send
        self._clock = clock
        self._waiting = {}

    def start(self, name):
        member = self._directory.get(name)
        code = secrets.token_urlsafe()
        self._waiting[code] = (member, self._clock() + VALID_SECONDS)
        self._send(member.email, f"Hello {member.name}, sign in here: {LINK}{code}")

    def finish(self, code):
        """The member who was sent this code. A code works once."""
        member, expires = self._waiting.pop(code, (None, 0))
        if member is None or self._clock() > expires:
            raise MemberError("that link is no longer valid")
        return member
