"""The append-only record of who changed whose access."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Entry:
    actor: str
    action: str
    badge: str
    door: str


class AuditLog:
    def __init__(self):
        self._entries = []

    def record(self, actor, action, badge, door):
        self._entries.append(Entry(actor, action, badge, door))

    def for_door(self, door):
        return [entry for entry in self._entries if entry.door == door]
