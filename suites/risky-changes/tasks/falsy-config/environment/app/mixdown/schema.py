"""The settings that exist, and how each is written as text."""

from collections.abc import Callable
from dataclasses import dataclass


class BadSetting(ValueError):
    pass


def boolean(text):
    word = text.strip().lower()
    if word in ("1", "true", "yes", "on"):
        return True
    if word in ("0", "false", "no", "off"):
        return False
    raise ValueError(f"{text!r} is neither true nor false")


def words(text):
    return [word.strip() for word in text.split(",") if word.strip()]


@dataclass(frozen=True)
class Setting:
    default: object
    parse: Callable
    types: tuple


SETTINGS = {
    "bitrate": Setting(128, int, (int,)),
    "fade_seconds": Setting(2, float, (int, float)),
    "normalise": Setting(True, boolean, (bool,)),
    "stereo": Setting(False, boolean, (bool,)),
    "suffix": Setting("-final", str, (str,)),
    "tags": Setting(["podcast"], words, (list,)),
}


def check(values):
    if not 32 <= values["bitrate"] <= 320:
        raise BadSetting("bitrate must be from 32 to 320")
    if values["fade_seconds"] < 0:
        raise BadSetting("fade_seconds cannot be negative")
