from datetime import date

import pytest

from recall import Deck, DeckFileError, load_deck, review, save_deck

TODAY = date(2024, 5, 1)
SAVED_BY_1_1 = (
    b'\x80\x04\x95\xba\x00\x00\x00\x00\x00\x00\x00\x8c\x0crecall.cards\x94\x8c\x04Deck\x94'
    b'\x93\x94)\x81\x94}\x94(\x8c\x05title\x94\x8c\x07Spanish\x94\x8c\x05cards\x94]\x94h'
    b'\x00\x8c\x04Card\x94\x93\x94)\x81\x94}\x94(\x8c\x05front\x94\x8c\x07el faro\x94\x8c'
    b'\x04back\x94\x8c\x0ethe lighthouse\x94\x8c\x03due\x94\x8c\x08datetime\x94\x8c\x04d'
    b'ate\x94\x93\x94C\x04\x07\xe8\x04\x14\x94\x85\x94R\x94\x8c\x03gap\x94K\x0c\x8c\x06f'
    b'actor\x94G@\x02\xcc\xcc\xcc\xcc\xcc\xcdubaub.'
)


def test_intervals_grow_and_reset():
    card = Deck("Spanish").add("el faro", "the lighthouse")
    for _ in range(3):
        review(card, "good", TODAY)
    assert card.due == date(2024, 5, 6)
    review(card, "again", TODAY)
    assert (card.interval_days, card.lapses) == (1, 1)


def test_a_deck_survives_saving(tmp_path):
    deck = Deck("Spanish")
    review(deck.add("el faro", "the lighthouse"), "easy", TODAY)
    save_deck(deck, tmp_path / "spanish.deck")
    assert load_deck(tmp_path / "spanish.deck") == deck


def test_an_empty_file_is_refused(tmp_path):
    (tmp_path / "empty.deck").touch()
    with pytest.raises(DeckFileError):
        load_deck(tmp_path / "empty.deck")


def test_a_deck_from_version_1_opens(tmp_path):
    (tmp_path / "old.deck").write_bytes(SAVED_BY_1_1)
    deck = load_deck(tmp_path / "old.deck")
    assert deck.title == "Spanish"
    assert [(card.front, card.back) for card in deck.due_on(TODAY)] == [("el faro", "the lighthouse")]
