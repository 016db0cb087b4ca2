"""The imports in the cycle also registered the built-in kinds."""

import subprocess
import sys


def output_of(script):
    finished = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
    return finished.stdout.split()


def test_the_built_in_kinds_need_no_import_of_their_own():
    script = """
from quizmark.marking import mark
from quizmark.questions import Question
print(mark(Question("g", "number", "9.81", tolerance=0.05), "9.8").points)
print(mark(Question("gas", "text", "carbon dioxide|CO2"), "co2").points)
"""
    assert output_of(script) == ["1", "1"]


def test_a_script_can_add_a_kind_beside_them():
    script = """
from quizmark.marking import Mark, marker
marker("essay")(lambda question, response: Mark(5))
from quizmark.gradebook import mark_paper
from quizmark.questions import Question
questions = [Question("why", "essay", "", points=5), Question("half", "number", "0.5")]
print(mark_paper(questions, {"why": "Because.", "half": "1/2"}).points)
"""
    assert output_of(script) == ["6"]
