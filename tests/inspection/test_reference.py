"""The pages of the manual that are made from the code."""

import runpy

import pytest
from support.workspace import REPOSITORY

from benchlock.core.documents import Typed

FOLDER = REPOSITORY / "docs/reference"


@pytest.fixture(scope="module")
def script():
    return runpy.run_path(str(FOLDER / "make.py"))


class HalfDescribed(Typed):
    told: int = 1
    """It has a description."""
    untold: int = 2


@pytest.mark.parametrize("name", ["commands.md", "keys.md", "sql.md"])
def test_the_page_is_current_and_describes_everything(script, name):
    assert (FOLDER / name).read_text(encoding="utf-8") == script["page"](name), "run: make docs"


def test_a_key_with_no_description_is_refused(script):
    with pytest.raises(ValueError, match="untold has no description"):
        script["key_table"](HalfDescribed)
