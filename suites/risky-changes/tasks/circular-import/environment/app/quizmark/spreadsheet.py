"""Papers in from CSV, and grades out to it."""

import csv
import io

from quizmark.gradebook import mark_paper
from quizmark.questions import BadQuiz

GRADE_FROM_PERCENT = (("A", 85), ("B", 70), ("C", 55), ("D", 40))


def read_papers(source):
    """Map each seat to its responses. The other columns are named by question id."""
    reader = csv.DictReader(io.StringIO(source), restval="")
    if "seat" not in (reader.fieldnames or ()):
        raise BadQuiz("the responses need a column called seat")
    return {row.pop("seat"): row for row in reader}


def grade(result):
    for letter, percent in GRADE_FROM_PERCENT:
        if result.points * 100 >= percent * result.out_of:
            return letter
    return "E"


def write_grades(questions, papers):
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(["seat", "points", "grade", "comments"])
    for seat, responses in sorted(papers.items()):
        result = mark_paper(questions, responses)
        comments = "; ".join(f"{name}: {text}" for name, text in result.comments.items())
        writer.writerow([seat, result.points, grade(result), comments])
    return output.getvalue()
