"""Gift cards for the shop's tills."""

from .cards import Card, CardStore, Declined
from .journal import Journal, reconcile
from .service import CardService
from .till import answer

__all__ = ["Card", "CardService", "CardStore", "Declined", "Journal", "answer", "reconcile"]
