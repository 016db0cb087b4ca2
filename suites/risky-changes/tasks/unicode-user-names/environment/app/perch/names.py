"""What a name may be, and when two are the same."""

import unicodedata

SHORTEST, LONGEST = 3, 24
RESERVED = {"admin", "everyone", "moderator"}


def key(name):
    """Two names with the same key belong to the same member."""
    return name.strip().lower()


def problem_with(name):
    """Why the name cannot be registered, or None."""
    name = key(name)
    if not SHORTEST <= len(name) <= LONGEST:
        return f"a name has {SHORTEST} to {LONGEST} characters"
    if not all(char == "_" or unicodedata.category(char)[0] in "LMN" for char in name):
        return "a name has only letters, digits and underscores"
    if name in RESERVED:
        return "that name is reserved"
    return None
