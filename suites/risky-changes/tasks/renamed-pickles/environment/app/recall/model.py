"""Cards and decks."""

from dataclasses import dataclass, field
from datetime import date


@dataclass
class Flashcard:
    front: str
    back: str
    due: date | None = None
    interval_days: int = 0
    ease: float = 2.5
    lapses: int = 0

    def is_due(self, today):
        """A card that has never been studied is always due."""
        return self.due is None or self.due <= today


@dataclass
class Deck:
    title: str
    cards: list = field(default_factory=list)

    def add(self, front, back):
        if any(card.front == front for card in self.cards):
            raise ValueError(f"the deck already has {front!r}")
        card = Flashcard(front, back)
        self.cards.append(card)
        return card

    def due_on(self, today):
        """The longest overdue first, and new cards last."""
        due = [card for card in self.cards if card.is_due(today)]
        return sorted(due, key=lambda card: card.due or date.max)
