"""Finds slips in a quiz before pupils do."""

import sys
from collections import Counter

from quizmark.numeric import parse_number
from quizmark.questions import BadQuiz, load_quiz
from quizmark.wording import alternatives


def slips_in(question):
    if question.points < 1:
        yield "is worth nothing"
    if question.kind == "number":
        if parse_number(question.answer) is None:
            yield "has an answer that is not a number"
    elif question.tolerance:
        yield "has a tolerance but is not a number question"
    if question.kind == "text" and "" in alternatives(question):
        yield "has an empty alternative"


def check(questions):
    uses = Counter(question.id for question in questions)
    slips = [f"{name} is used {count} times" for name, count in uses.items() if count > 1]
    for question in questions:
        slips.extend(f"{question.id} {slip}" for slip in slips_in(question))
    return slips


def main():
    try:
        slips = check(load_quiz(sys.stdin.read()))
    except BadQuiz as error:
        slips = [str(error)]
    print("\n".join(slips) or "no slips found")
    return 1 if slips else 0


if __name__ == "__main__":
    sys.exit(main())
