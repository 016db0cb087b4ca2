"""The index behind the site's search box."""

import json
import re
from collections import Counter, defaultdict

from . import patterns

WORD = re.compile(r"\w{3,}")
TOO_COMMON = {"and", "are", "for", "our", "the", "with", "you", "your"}
TITLE_WEIGHT = 5


def words(text):
    text = patterns.LINK.sub(lambda link: link[2] or link[1], text)
    return [word for word in WORD.findall(text.lower()) if word not in TOO_COMMON]


def search_index(titles, texts):
    """JSON that maps each word to the pages holding it, best match first."""
    scores = defaultdict(Counter)
    for slug, text in texts.items():
        for word in words(text):
            scores[word][slug] += 1
        for word in words(titles[slug]):
            scores[word][slug] += TITLE_WEIGHT
    index = {word: [slug for slug, _ in pages.most_common()] for word, pages in scores.items()}
    return json.dumps(index, sort_keys=True)
