"""Titles, and looking for them."""

import re
import unicodedata
from dataclasses import dataclass

from . import policy
from .errors import Invalid, NotFound

ARTICLES = ("the", "a", "an")


@dataclass(frozen=True)
class Title:
    id: int
    isbn: str | None
    name: str
    author: str
    kind: str
    price: int

    @property
    def terms(self):
        return policy.terms(self.kind)


def _check_digit(twelve):
    total = sum(int(digit) * (3 if place % 2 else 1) for place, digit in enumerate(twelve))
    return str(-total % 10)


def isbn13(text):
    """Either form of an ISBN as thirteen digits."""
    digits = re.sub(r"[\s-]", "", text).upper()
    if re.fullmatch(r"\d{9}[\dX]", digits):
        values = [10 if digit == "X" else int(digit) for digit in digits]
        if sum(value * (10 - place) for place, value in enumerate(values)) % 11 == 0:
            return "978" + digits[:9] + _check_digit("978" + digits[:9])
    elif re.fullmatch(r"97[89]\d{10}", digits) and digits[12] == _check_digit(digits[:12]):
        return digits
    raise Invalid(f"{text} is not an ISBN")


def add(lib, name, author, kind="book", price=1200, isbn=None):
    policy.terms(kind)
    isbn = isbn13(isbn) if isbn else None
    return get(
        lib, lib.insert("titles", isbn=isbn, name=name, author=author, kind=kind, price=price)
    )


def get(lib, title_id):
    title = lib.one(Title, "SELECT * FROM titles WHERE id = ?", title_id)
    if title is None:
        raise NotFound(f"there is no title {title_id}")
    return title


def by_isbn(lib, isbn):
    return lib.one(Title, "SELECT * FROM titles WHERE isbn = ?", isbn13(isbn))


def correct(lib, title_id, name=None, author=None):
    title = get(lib, title_id)
    lib.update("titles", title_id, name=name or title.name, author=author or title.author)


def _words(text):
    letters = unicodedata.normalize("NFKD", text.casefold())
    return re.findall(r"\w+", "".join(c for c in letters if not unicodedata.combining(c)))


def filing_order(title):
    words = _words(title.name)
    return words[1:] if len(words) > 1 and words[0] in ARTICLES else words


def search(lib, query):
    """Titles in which every word of the query begins a word of the name or the author."""
    wanted = _words(query)
    if not wanted:
        return []
    found = []
    for title in lib.all(Title, "SELECT * FROM titles"):
        words = _words(f"{title.name} {title.author}")
        if all(any(word.startswith(each) for word in words) for each in wanted):
            found.append(title)
    return sorted(found, key=filing_order)
