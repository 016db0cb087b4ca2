"""The history of every card, for finance."""

import threading
from dataclasses import dataclass


@dataclass(frozen=True)
class Entry:
    card: str
    kind: str
    change: int


class Journal:
    def __init__(self):
        self._entries = []
        self._lock = threading.Lock()

    def append(self, card, kind, change):
        with self._lock:
            self._entries.append(Entry(card, kind, change))

    def history(self, card):
        with self._lock:
            return [entry for entry in self._entries if entry.card == card]


def reconcile(store, journal):
    """The cards whose balance differs from their history, and by how much."""
    differences = {}
    for card in store.all():
        expected = sum(entry.change for entry in journal.history(card.number))
        if card.balance != expected:
            differences[card.number] = card.balance - expected
    return differences
