"""Reads catalogue files."""

import re
from dataclasses import dataclass, field

SOURCE = "en.txt"
ENTRY = re.compile(r"([a-z][a-z_.]*) *= *(.+)")
PLACEHOLDER = re.compile(r"\{(\w*)\}")


@dataclass
class Catalogue:
    texts: dict = field(default_factory=dict)
    errors: list = field(default_factory=list)


def read_catalogue(path):
    """Bad lines are noted and skipped, so that a kiosk can start without them."""
    catalogue = Catalogue()
    for number, line in enumerate(path.read_text("utf-8").splitlines(), start=1):
        line = line.strip()
        if not line or line.startswith("#"):
            continue
        entry = ENTRY.fullmatch(line)
        if not entry:
            catalogue.errors.append(f"line {number} is not 'key = text'")
        elif entry[1] in catalogue.texts:
            catalogue.errors.append(f"line {number} repeats {entry[1]}")
        else:
            catalogue.texts[entry[1]] = entry[2]
    return catalogue


def placeholders_in(text):
    return set(PLACEHOLDER.findall(text))
