"""A deck file still builds only recall's own objects, and new decks keep their progress."""

from datetime import date
from fractions import Fraction

import pytest

from recall import Deck, DeckFileError, Flashcard, load_deck, review, save_deck


@pytest.mark.parametrize("foreign", [Fraction(1, 3), len, review])
def test_a_deck_holding_anything_else_is_refused(tmp_path, foreign):
    save_deck(Deck("Shared", [Flashcard("a third", foreign)]), tmp_path / "shared.deck")
    with pytest.raises(DeckFileError):
        load_deck(tmp_path / "shared.deck")


def test_a_current_deck_keeps_its_progress(tmp_path):
    deck = Deck("Spanish", [Flashcard("la ola", "the wave", date(2024, 6, 1), 31, 1.9, 4)])
    save_deck(deck, tmp_path / "new.deck")
    assert load_deck(tmp_path / "new.deck") == deck
