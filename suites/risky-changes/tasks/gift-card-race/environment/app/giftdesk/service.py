"""The rules for moving money on and off cards."""

from dataclasses import replace

from .cards import Card, Declined

MAX_BALANCE = 50_000


class CardService:
    """Each method returns the card's balance or raises Declined and changes nothing."""

    def __init__(self, store, journal, screen):
        self._store = store
        self._journal = journal
        self._screen = screen

    def issue(self, number, amount):
        _require_positive(amount)
        if amount > MAX_BALANCE:
            raise Declined("over the card limit")
        self._store.add(Card(number, amount))
        self._journal.append(number, "issue", amount)
        return amount

    def balance(self, number):
        return self._store.get(number).balance

    def pay(self, number, amount):
        _require_positive(amount)
        return self._pay(number, amount)

    def load(self, number, amount):
        _require_positive(amount)
        return self._load(number, amount)

    def _pay(self, number, amount):
        card = self._store.get(number)
        if amount > card.balance:
            raise Declined("not enough on the card")
        if not self._screen.clears(number, "pay", amount):
            raise Declined("call the card network")
        return self._book(card, "pay", -amount)

    def _load(self, number, amount):
        card = self._store.get(number)
        if card.balance + amount > MAX_BALANCE:
            raise Declined("over the card limit")
        if not self._screen.clears(number, "load", amount):
            raise Declined("call the card network")
        return self._book(card, "load", amount)

    def _book(self, card, kind, change):
        card = replace(card, balance=card.balance + change)
        self._store.save(card)
        self._journal.append(card.number, kind, change)
        return card.balance


def _require_positive(amount):
    if amount <= 0:
        raise Declined("the amount must be positive")
