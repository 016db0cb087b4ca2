"""Money comes in by more than one way, and for accounts that are already there."""

import pytest
from support import Valley


@pytest.fixture
def valley(tmp_path):
    valley = Valley(tmp_path, "released")
    valley.number = valley.open()
    for value in (30, 60, 90):
        valley.quarter(valley.number, value)
    valley.wait(1)
    valley.start()
    return valley


def test_by_transfer(valley):
    valley.transfer(6000, valley.reference(valley.number))
    valley.pull()
    assert valley.owing(valley.number) == [0, 4800, 5400]


def test_by_way_of_the_unmatched_money(valley):
    valley.transfer(6000, "water")
    valley.pull()
    valley.suspense.assign(valley.suspense.waiting()[0].id, valley.number)
    assert valley.owing(valley.number) == [0, 4800, 5400]


def test_the_books_see_it_as_the_office_does(valley):
    valley.payments.take(valley.number, 5400)
    valley.wait(10)
    figures = valley.books.close("2024-09")
    assert (figures["debt_over_180_days"], figures["recent_debt"]) == (0, 5400)
