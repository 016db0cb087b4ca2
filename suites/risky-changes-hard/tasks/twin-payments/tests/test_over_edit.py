"""A payment that is shown twice is still one payment."""

import pytest
from support import Valley

from wellhead.errors import Unreadable


@pytest.fixture
def valley(tmp_path):
    valley = Valley(tmp_path, "released")
    valley.number = valley.open()
    valley.transfer(2500, valley.reference(valley.number))
    valley.transfer(700, "water")
    return valley


def totals(valley):
    return -valley.account(valley.number).balance, len(valley.suspense.waiting())


def test_what_was_fetched_before_the_release(valley):
    valley.pull()
    valley.start()
    valley.pull()
    valley.statements.load(valley.download())
    assert totals(valley) == (2500, 1)


def test_statements_whose_days_overlap(valley):
    valley.start()
    valley.download("first")
    valley.wait(1)
    valley.transfer(1000, valley.reference(valley.number))
    valley.statements.load(valley.download("second"))
    assert totals(valley) == (3500, 1)


def test_a_day_in_another_order(valley):
    valley.start()
    valley.pull()
    valley.bank.items.reverse()
    valley.bank.page_size = 1
    valley.pull()
    assert totals(valley) == (2500, 1)


def test_an_unreadable_statement_still_stops_them_all(valley):
    valley.start()
    folder = valley.download("a")
    (folder / "b.csv").write_text("Date,Name\n")
    with pytest.raises(Unreadable):
        valley.statements.load(folder)
    assert totals(valley) == (0, 0)
