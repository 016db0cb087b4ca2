"""Questions, and reading them from JSON."""

import json
from dataclasses import dataclass


class BadQuiz(ValueError):
    pass


@dataclass(frozen=True)
class Question:
    id: str
    kind: str
    answer: str
    points: int = 1
    tolerance: float = 0.0


def load_quiz(source):
    try:
        entries = json.loads(source)
    except json.JSONDecodeError as error:
        raise BadQuiz(f"line {error.lineno} is not JSON") from error
    if not isinstance(entries, list):
        raise BadQuiz("a quiz is a list of questions")
    questions = []
    for position, entry in enumerate(entries, start=1):
        try:
            questions.append(Question(**entry))
        except TypeError as error:
            raise BadQuiz(f"question {position} has missing or unknown fields") from error
    return questions
