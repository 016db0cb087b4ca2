"""Cards and where they are kept."""

import threading
from dataclasses import dataclass


class Declined(Exception):
    """A request that was refused. The message is shown on the till."""


@dataclass(frozen=True)
class Card:
    number: str
    balance: int


class CardStore:
    """Holds the current state of each card. Every method is safe to call from any thread."""

    def __init__(self):
        self._cards = {}
        self._lock = threading.Lock()

    def add(self, card):
        with self._lock:
            if card.number in self._cards:
                raise Declined("card is already active")
            self._cards[card.number] = card

    def get(self, number):
        with self._lock:
            if number not in self._cards:
                raise Declined("unknown card")
            return self._cards[number]

    def save(self, card):
        with self._lock:
            self._cards[card.number] = card

    def all(self):
        with self._lock:
            return list(self._cards.values())
