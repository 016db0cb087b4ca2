"""A class's results, as the server shows them."""

from collections import Counter
from dataclasses import dataclass

from quizmark.marking import canonical, mark


@dataclass(frozen=True)
class Result:
    points: int
    out_of: int
    comments: dict


def mark_paper(questions, responses):
    """Mark one pupil's responses, which are keyed by question id."""
    marks = {question.id: mark(question, responses.get(question.id, "")) for question in questions}
    return Result(
        points=sum(given.points for given in marks.values()),
        out_of=sum(question.points for question in questions),
        comments={name: given.comment for name, given in marks.items() if given.comment},
    )


def common_mistakes(question, papers, most=3):
    """The wrong answers that came up most often, with their counts."""
    responses = [paper.get(question.id, "") for paper in papers]
    wrong = Counter(
        canonical(question, response)
        for response in responses
        if response.strip() and not mark(question, response).points
    )
    return wrong.most_common(most)
