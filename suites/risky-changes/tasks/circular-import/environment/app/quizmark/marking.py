"""Hands each response to the marker for its kind of question."""

from dataclasses import dataclass

MARKERS = {}


@dataclass(frozen=True)
class Mark:
    points: int
    comment: str = ""


def marker(kind):
    """Decorate a function of (question, response) that returns a Mark."""

    def register(function):
        MARKERS[kind] = function
        return function

    return register


@marker("exact")
def mark_exact(question, response):
    return Mark(question.points if response == question.answer else 0)


def mark(question, response):
    if not response.strip():
        return Mark(0, "no answer")
    if question.kind not in MARKERS:
        return Mark(0, "to be marked by the teacher")
    return MARKERS[question.kind](question, response)


def canonical(question, response):
    """One spelling for all responses that mean the same."""
    if question.kind == "number":
        value = parse_number(response)
        return response if value is None else f"{float(value):g}"
    if question.kind == "text":
        return normalise(response)
    return response


from quizmark.numeric import parse_number  # noqa: E402
from quizmark.wording import normalise  # noqa: E402
