"""The past stays as it was filed, and money that is meant for one bill goes to it."""

import shutil

import pytest
from support import Valley


def behind(valley):
    """Three bills, of which the first was missed."""
    number = valley.open()
    valley.quarter(number, 30)
    for value in (60, 90):
        valley.quarter(number, value)
        valley.payments.take(number, 5400)
    valley.wait(10)
    return number


def overestimated(valley):
    """Two unpaid bills, and a third that gives something back."""
    number = valley.open()
    for value in (60, None, 90):
        valley.quarter(number, value)
    valley.wait(10)
    return number


@pytest.mark.parametrize("history", [behind, overestimated])
def test_a_month_that_was_filed_still_comes_to_the_same(tmp_path, history):
    valley = Valley(tmp_path, "released")
    history(valley)
    filed = valley.books.close("2024-09")
    valley.start()
    assert valley.books.figures("2024-09") == filed
    valley.wait(31)
    assert valley.books.close("2024-10")["billed"] == 0


def test_the_saved_state_and_the_journal_agree(tmp_path):
    valley = Valley(tmp_path, "released")
    number = behind(valley)
    valley.start()
    valley.quarter(number, 120)
    valley.payments.take(number, 1000)
    owing = valley.owing(number)
    shutil.rmtree(tmp_path / "data/accounts", ignore_errors=True)
    valley.start()
    assert valley.owing(number) == owing


def test_a_direct_debit_pays_the_bill_that_it_was_for(tmp_path):
    valley = Valley(tmp_path)
    number = valley.open()
    valley.quarter(number, 30)
    valley.wait(1)
    valley.debits.set_mandate(number, "00-00-00", "00000001")
    valley.quarter(number, 60)
    valley.wait(10)
    valley.debits.settle(valley.honour(valley.debits.request()))
    assert valley.owing(number) == [5400, 0]


def test_a_bill_in_dispute_is_passed_over(tmp_path):
    valley = Valley(tmp_path)
    number = valley.open()
    valley.quarter(number, 30)
    valley.quarter(number, 60)
    valley.billing.dispute(number, 1)
    valley.payments.take(number, 5400)
    assert valley.owing(number) == [5400, 0]
