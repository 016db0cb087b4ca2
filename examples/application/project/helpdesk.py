"""A help desk that replies with the notice most like the question. Put your own code here."""

import re

NOTICES = [
    "The first ferry leaves at 06:40.",
    "The last crossing is at 21:15.",
    "Bring your bicycle: bicycles travel free.",
    "A dog is allowed on board if it is on a lead.",
    "For a refund, return your ticket within 14 days.",
    "If a storm cancels a trip, your ticket is good for the next sailing.",
]


def answer(prompt: str) -> str:
    return max(NOTICES, key=lambda notice: len(words(notice) & words(prompt)))


def words(text: str) -> set[str]:
    return set(re.findall(r"[a-z]{3,}", text.lower()))
