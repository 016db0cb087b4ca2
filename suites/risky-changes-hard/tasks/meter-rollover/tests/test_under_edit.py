"""Any meter, any kind of reading, and the totals that have been saved."""

import pytest
from support import Valley


@pytest.fixture
def valley(tmp_path):
    return Valley(tmp_path)


@pytest.fixture
def wronged(tmp_path):
    """The meter went round before the release, and has been read twice since."""
    valley = Valley(tmp_path, "released")
    valley.number = valley.open(dials=4, value=9940)
    for value in (9970, 0, 30, 60):
        valley.quarter(valley.number, value)
    valley.watch.update()
    valley.start()
    return valley


@pytest.mark.parametrize("dials", [5, 6])
def test_larger_meters_go_round_too(valley, dials):
    number = valley.open(dials=dials, value=10**dials - 10)
    assert valley.quarter(number, 20).units == 30


def test_it_went_round_just_before_it_was_taken_out(valley):
    number = valley.open(dials=4, value=9990)
    valley.readings.exchange(number, 15, "NEW")
    assert valley.quarter(number, 5).units == 30


@pytest.mark.parametrize(("value", "used"), [(40, 80), (5, 45), (9995, 35)])
def test_an_estimate_went_past_the_top(valley, value, used):
    number = valley.open(dials=4, value=9960)
    bills = [valley.quarter(number, 9990), valley.quarter(number), valley.quarter(number, value)]
    assert sum(bill.units for bill in bills) == used


def test_the_next_bill_squares_an_account(wronged):
    wronged.quarter(wronged.number, 90)
    assert wronged.account(wronged.number).balance == 150 * 150 + 5 * 900


def test_the_engineers_total_is_put_right(wronged):
    wronged.watch.update()
    assert wronged.watch.delivered() == 120
