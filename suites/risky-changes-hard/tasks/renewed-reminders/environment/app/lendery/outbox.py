"""Notices wait here for the mailer, and stay afterwards as the record of what was sent."""

from dataclasses import dataclass
from datetime import date


@dataclass(frozen=True)
class Message:
    id: int
    key: str
    patron_id: int
    subject: str
    body: str
    queued_on: date
    state: str
    attempts: int
    sent_on: date | None


def put(lib, key, patron_id, subject, body):
    """Nobody is told the same thing twice: a key that has been used is ignored."""
    if find(lib, key):
        return False
    lib.insert(
        "outbox", key=key, patron_id=patron_id, subject=subject, body=body, queued_on=lib.today()
    )
    return True


def find(lib, key):
    return lib.one(Message, "SELECT * FROM outbox WHERE key = ?", key)


def queued(lib):
    return lib.all(Message, "SELECT * FROM outbox WHERE state = 'queued' ORDER BY id")


def of_patron(lib, patron_id):
    return lib.all(Message, "SELECT * FROM outbox WHERE patron_id = ? ORDER BY id", patron_id)
