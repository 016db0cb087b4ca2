"""Reads and writes deck files."""

import pickle
from pathlib import Path

from .model import Deck

KNOWN_CLASSES = {
    ("recall.model", "Deck"),
    ("recall.model", "Flashcard"),
    ("datetime", "date"),
}


class DeckFileError(Exception):
    """The file cannot be opened as a deck."""


class _DeckUnpickler(pickle.Unpickler):
    def find_class(self, module, name):
        if (module, name) not in KNOWN_CLASSES:
            raise pickle.UnpicklingError(f"unknown class {module}.{name}")
        return super().find_class(module, name)


def load_deck(path):
    with open(path, "rb") as file:
        try:
            deck = _DeckUnpickler(file).load()
        except (pickle.UnpicklingError, EOFError) as error:
            raise DeckFileError(f"{path} is not a deck file") from error
    if not isinstance(deck, Deck):
        raise DeckFileError(f"{path} is not a deck file")
    return deck


def save_deck(deck, path):
    unfinished = Path(f"{path}.part")
    unfinished.write_bytes(pickle.dumps(deck, protocol=4))
    unfinished.replace(path)
