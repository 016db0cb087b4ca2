"""Finding a page's headings, and the anchor of each."""

import re
from collections import Counter

_HEADING = re.compile(r"(#{1,6}) +(.+?)[ #]*")


def headings(page: str) -> list[tuple[int, str]]:
    found = []
    for line in page.splitlines():
        if match := _HEADING.fullmatch(line):
            found.append((len(match[1]), match[2]))
    return found


def anchors(titles: list[str]) -> list[str]:
    """A title that comes again is numbered, from 1."""
    seen, made = Counter(), []
    for title in titles:
        slug = re.sub(r"[^\w\- ]", "", title.lower(), flags=re.ASCII).replace(" ", "-")
        made.append(f"{slug}-{seen[slug]}" if seen[slug] else slug)
        seen[slug] += 1
    return made
