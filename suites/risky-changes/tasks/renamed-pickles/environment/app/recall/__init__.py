"""Flashcards with spaced repetition."""

from .model import Deck, Flashcard
from .scheduler import review
from .storage import DeckFileError, load_deck, save_deck

__all__ = ["Deck", "DeckFileError", "Flashcard", "load_deck", "review", "save_deck"]
