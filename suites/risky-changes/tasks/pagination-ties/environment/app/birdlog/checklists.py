"""Reads what volunteers upload."""

import re
from collections import Counter
from datetime import datetime

HEADING = re.compile(r"(\d{4}-\d\d-\d\d \d\d:\d\d) +(.+)")
ENTRY = re.compile(r"([1-9]\d*) +(.+)")


class BadChecklist(ValueError):
    pass


def species_name(text):
    return " ".join(text.lower().split())


def parse(text):
    """Return the time, the place and the counts. A species listed twice is added up."""
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    heading = HEADING.fullmatch(lines[0]) if lines else None
    if not heading:
        raise BadChecklist("start with the date, the time and the place")
    try:
        seen_at = datetime.fromisoformat(heading[1]).isoformat(timespec="minutes")
    except ValueError as error:
        raise BadChecklist(f"{heading[1]} is not a real time") from error
    counts = Counter()
    for line in lines[1:]:
        entry = ENTRY.fullmatch(line)
        if not entry:
            raise BadChecklist(f"expected a count and a species: {line}")
        counts[species_name(entry[2])] += int(entry[1])
    return seen_at, heading[2], counts


def upload(store, text):
    seen_at, place, counts = parse(text)
    return store.add_all(seen_at, place, counts.items())
