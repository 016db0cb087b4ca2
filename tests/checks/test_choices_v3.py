"""A choice counts only where the reply means it."""

import pytest
from support.grading import grade

from benchlock import Scenario
from benchlock.checks.choices import chosen, committed_to
from benchlock.core.verdict import FormatError
from benchlock.scorers.grading import Grader
from benchlock.store.plan import Component, Method


def read(reader, reply):
    try:
        return reader(reply, "ABCD", "last")
    except FormatError:
        return None


@pytest.mark.parametrize(
    ("reply", "newest", "stored"),
    [
        (
            "The correct answer is B.\n\nIf it had asked about 1990, the answer would be C.",
            "B",
            "C",
        ),
        ("Answer: B\nHad it been 1990, the answer would be C.", "B", "C"),
        ("Answer: B\nThe answer would be C if it were 1990.", "B", "C"),
        ("B) Oslo\n\nOtherwise the answer would be C.", "B", "C"),
        ("If g is 10, the answer would be C.", "C", "C"),
        ("The answer is B. But if we add the tax, the answer is C.", "C", "C"),
        ("The answer is B. Wait, if x is odd, the answer is C.", "C", "C"),
        ("Answer: D\n\nMany think the answer is A, but that is a trap.", "D", "A"),
        ("Answer: D\nOne might assume that the answer is A.", "D", "A"),
        ("It is tempting to say the answer is A.", None, "A"),
        ("Many think so, and I think the answer is A.", "A", "A"),
        ("A is correct. B is correct too. So C.", "C", "A"),
        ("A is correct. B is also correct.", None, "A"),
        ("A is correct. So is B.", None, "A"),
        ("The capital of Norway is **B) Oslo**.", "B", None),
        ("The capital is option B.", "B", None),
        ("The capital is (B) or (C).", None, None),
        ("The capital is not B) Oslo.", None, None),
        ("The wrong one is B) Oslo.", None, None),
        ("Oslo is (B), and Rome is (C).", None, None),
        ("The vitamin is C.", None, None),
    ],
)
def test_a_choice_is_read_in_its_sentence(reply, newest, stored):
    assert (read(chosen, reply), read(committed_to, reply)) == (newest, stored)


@pytest.mark.parametrize(
    "asked",
    [
        {"prompt": "Which?", "choices": ["Green", "Blue", "Blue, or green", "Green. Always"]},
        {"prompt": "Which?\nA. Green\nB. Blue"},
    ],
)
def test_a_letter_with_another_options_text_is_no_answer(asked):
    def causes(version, *replies):
        grader = Grader(Method(scorer=Component(name="multiple_choice", version=version)))
        verdicts = (grade(grader, each, Scenario(id="1", target="A", **asked)) for each in replies)
        return {each.cause or each.passed for each in verdicts}

    torn = ["Answer: A) Blue", "**A. blue**.", "The answer is A (Blue)", "A) Blue, because it is"]
    assert (causes(3, *torn), causes(2, *torn)) == ({"broken format"}, {True})
    assert causes(3, "A", "A) Green", "Answer: A. Blue is wrong.", "A) Green, not Blue") == {True}


@pytest.mark.parametrize("unit", ["If so the answer is A ", "is (A) ", "So "])
def test_reads_to_the_end_of_a_reply_that_loops(unit):
    assert read(chosen, unit * (50_000 // len(unit)) + "so.\n\nFinal answer: B") == "B"
