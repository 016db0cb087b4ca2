"""Finds the members that a post addresses."""

import re

# The look-behind keeps email addresses from counting.
MENTION = re.compile(r"(?<!\w)@(\w+)")
MOST_MENTIONS = 10


def mentioned(directory, text):
    """Member numbers, each once, in order of appearance."""
    numbers = []
    for name in MENTION.findall(text):
        member = directory.find(name)
        if member and member.number not in numbers:
            numbers.append(member.number)
    return numbers[:MOST_MENTIONS]
