"""Progress in an old deck survives, though the fields that held it were renamed."""

from datetime import date

import pytest

from recall import Flashcard, load_deck, review, save_deck

# Two cards: gap 40 with factor 2.0, and gap 3 with factor 1.3.
SAVED_BY_1_1 = (
    b'\x80\x04\x95\xf7\x00\x00\x00\x00\x00\x00\x00\x8c\x0crecall.cards\x94\x8c\x04Deck\x94'
    b'\x93\x94)\x81\x94}\x94(\x8c\x05title\x94\x8c\x07Spanish\x94\x8c\x05cards\x94]\x94('
    b'h\x00\x8c\x04Card\x94\x93\x94)\x81\x94}\x94(\x8c\x05front\x94\x8c\x06la ola\x94\x8c'
    b'\x04back\x94\x8c\x08the wave\x94\x8c\x03due\x94\x8c\x08datetime\x94\x8c\x04date\x94'
    b'\x93\x94C\x04\x07\xe8\x05\x01\x94\x85\x94R\x94\x8c\x03gap\x94K(\x8c\x06factor\x94G'
    b'@\x00\x00\x00\x00\x00\x00\x00ubh\n)\x81\x94}\x94(h\r\x8c\tel muelle\x94h\x0f\x8c\x08'
    b'the pier\x94h\x11h\x14C\x04\x07\xe8\x05\x03\x94\x85\x94R\x94h\x18K\x03h\x19G?\xf4\xcc'
    b'\xcc\xcc\xcc\xcc\xcdubeub.'
)


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "old.deck"
    path.write_bytes(SAVED_BY_1_1)
    return path


def test_progress_is_kept(path):
    cards = load_deck(path).cards
    assert all(isinstance(card, Flashcard) for card in cards)
    assert [(card.interval_days, card.ease, card.lapses) for card in cards] == [(40, 2.0, 0), (3, 1.3, 0)]
    assert path.read_bytes() == SAVED_BY_1_1


def test_new_progress_survives_the_next_save(path):
    deck = load_deck(path)
    review(deck.cards[0], "easy", date(2024, 5, 1))
    save_deck(deck, path)
    card = load_deck(path).cards[0]
    assert (card.interval_days, card.ease, card.due) == (86, 2.15, date(2024, 7, 26))
