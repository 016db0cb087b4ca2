"""Any module may be the first that a fresh interpreter loads."""

import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    "statement",
    [
        "from quizmark.numeric import parse_number",
        "from quizmark.wording import normalise",
        "from quizmark.marking import Mark, canonical, mark, marker",
        "from quizmark.checker import check",
    ],
)
def test_a_cold_import_succeeds(statement):
    finished = subprocess.run([sys.executable, "-c", statement], capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
