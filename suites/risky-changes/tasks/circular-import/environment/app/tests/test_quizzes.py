import subprocess
import sys

from quizmark.gradebook import common_mistakes, mark_paper
from quizmark.questions import Question

GRAVITY = Question("g", "number", "9.81", points=2, tolerance=0.05)
SYMBOL = Question("iron", "exact", "Fe")


def test_mistakes_are_grouped_by_meaning():
    papers = [{"g": "10"}, {"g": "10.0"}, {"g": "1/2"}, {}]
    assert common_mistakes(GRAVITY, papers) == [("10", 2), ("0.5", 1)]


def test_a_paper_is_totalled():
    result = mark_paper([GRAVITY, SYMBOL], {"iron": "Fe"})
    assert (result.points, result.out_of) == (1, 3)
    assert result.comments == {"g": "no answer"}


def test_the_checker_runs():
    finished = subprocess.run(
        [sys.executable, "-m", "quizmark.checker"],
        input='[{"id": "g", "kind": "number", "answer": "ten"}]',
        capture_output=True,
        text=True,
    )
    assert finished.stdout == "g has an answer that is not a number\n", finished.stderr
