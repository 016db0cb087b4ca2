"""Questions whose answer is a word or a phrase."""

import difflib
import re
import unicodedata

from quizmark.marking import Mark, marker

NEAR_MISS = 0.85


def normalise(text):
    letters = unicodedata.normalize("NFKD", text.casefold())
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return " ".join(re.findall(r"\w+", plain))


def alternatives(question):
    return [normalise(alternative) for alternative in question.answer.split("|")]


@marker("text")
def mark_text(question, response):
    given = normalise(response)
    accepted = alternatives(question)
    if given in accepted:
        return Mark(question.points)
    if difflib.get_close_matches(given, accepted, cutoff=NEAR_MISS):
        return Mark(0, "check the spelling")
    return Mark(0)
