"""Lines of a log, such as `12:00:01 WARN disk is nearly full`."""

import re
from dataclasses import dataclass

LEVELS = ("DEBUG", "INFO", "WARN", "ERROR")
_LINE = re.compile(rf"(\d\d:\d\d:\d\d) ({'|'.join(LEVELS)}) (.*)")


@dataclass
class Entry:
    at: str
    level: str
    text: str


def read(log: str) -> list[Entry]:
    entries = []
    for line in log.splitlines():
        if match := _LINE.fullmatch(line):
            entries.append(Entry(*match.groups()))
    return entries


def at_least(level: str, entries: list[Entry]) -> list[Entry]:
    return [each for each in entries if LEVELS.index(each.level) >= LEVELS.index(level)]
