"""Before Python 3.11.5, `(?:ab)*+` keeps part of a turn that failed. `(?>ab)*+` never does."""

import re
from pathlib import Path

import pytest

import benchlock
from benchlock.checks import last_number
from benchlock.checks.formulas import final_answer
from benchlock.checks.words import contains

ESCAPE_OR_CLASS = re.compile(r"\\.|\[(?:\\.|[^\]\n\\])+\]")
POSSESSIVE = re.compile(r"(?:\)|\{_?[A-Za-z]\w+\})(?=(?:[*+?]|\{+[\d,]+\}+)\+)")


def unsafe_repeats(source):
    """Where each group begins that is repeated possessively, and is not atomic."""
    plain = ESCAPE_OR_CLASS.sub(lambda found: " " * len(found[0]), source)
    for end in POSSESSIVE.finditer(plain):
        at, depth = end.start(), end[0] == ")"
        while depth:
            at -= 1
            depth += (plain[at] == ")") - (plain[at] == "(")
        if not plain.startswith("(?>", at):
            yield at


def test_every_group_that_is_repeated_possessively_is_atomic():
    for path in Path(benchlock.__file__).parent.rglob("*.py"):
        source = path.read_text()
        assert not [source[at : at + 40] for at in unsafe_repeats(source)], path


@pytest.mark.parametrize(
    ("text", "target"),
    [("It is 12.Then stop.", "12"), ("the 1 000's", "1000"), ("in Paris_ now", "Paris")],
)
def test_a_word_does_not_take_the_mark_after_it(text, target):
    assert contains(text, target)


def test_a_number_does_not_take_a_group_that_is_too_long():
    assert last_number("1,234,5678") is None


def test_a_formula_ends_before_its_closing_bracket():
    assert final_answer(r"The answer is \(x+1\).") == "x+1"
