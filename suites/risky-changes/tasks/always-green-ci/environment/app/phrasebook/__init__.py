"""The kiosk's texts."""

from pathlib import Path

from .catalogue import SOURCE, read_catalogue


class Phrasebook:
    """One language, with English for whatever it lacks."""

    def __init__(self, folder, language):
        self._texts = read_catalogue(Path(folder, SOURCE)).texts
        translation = Path(folder, f"{language}.txt")
        if translation.exists():
            self._texts.update(read_catalogue(translation).texts)

    def say(self, key, **values):
        return self._texts[key].format(**values)
