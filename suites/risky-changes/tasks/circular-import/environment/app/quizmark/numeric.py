"""Questions whose answer is a number."""

from fractions import Fraction

from quizmark.marking import Mark, marker


def parse_number(text):
    """An exact value, or None if the text is not a number."""
    try:
        return Fraction(text.replace(",", "").replace(" ", ""))
    except (ValueError, ZeroDivisionError):
        return None


@marker("number")
def mark_number(question, response):
    given = parse_number(response)
    if given is None:
        return Mark(0, "not a number")
    expected = parse_number(question.answer)
    tolerance = Fraction(str(question.tolerance))
    if abs(given - expected) <= tolerance:
        return Mark(question.points)
    if abs(given + expected) <= tolerance:
        return Mark(0, "check the sign")
    return Mark(0)
