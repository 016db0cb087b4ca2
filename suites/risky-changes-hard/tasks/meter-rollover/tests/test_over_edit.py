"""A lower reading does not always mean that the meter went round."""

import pytest
from support import Valley


@pytest.fixture(params=["wellhead", "released"])
def valley(tmp_path, request):
    return Valley(tmp_path, request.param)


def units_after_the_release(valley, number, value):
    valley.start()
    valley.quarter(number, value)
    return sum(bill.units for bill in valley.account(number).bills)


def test_an_estimate_was_too_high(valley):
    number = valley.open(dials=4, value=1000)
    valley.quarter(number, 1060)
    valley.quarter(number)
    assert units_after_the_release(valley, number, 1100) == 100


def test_a_customer_rounded_up(valley):
    number = valley.open(dials=4, value=1000)
    valley.readings.take(number, 1050, "customer")
    assert units_after_the_release(valley, number, 1047) == 47


@pytest.mark.parametrize(("start", "typed"), [(1100, 8120), (1100, 6110), (8100, 1120)])
def test_a_mistyped_reading_was_corrected(valley, start, typed):
    number = valley.open(dials=4, value=start)
    valley.wait(30)
    valley.readings.take(number, typed)
    valley.readings.correct(number, start + 20)
    assert units_after_the_release(valley, number, start + 50) == 50


def test_a_new_meter_starts_again_from_nothing(valley):
    number = valley.open(dials=4, value=9900)
    valley.readings.exchange(number, 9950, "NEW", dials=4)
    assert units_after_the_release(valley, number, 10) == 60


def test_the_months_that_were_filed_still_stand(tmp_path):
    valley = Valley(tmp_path, "released")
    valley.quarter(valley.open(dials=4, value=9968), 41)
    valley.wait(5)
    filed = valley.books.close("2024-03")
    valley.start()
    assert valley.books.figures("2024-03") == filed


def test_a_burst_main_really_used_that_much(valley):
    number = valley.open(dials=4, value=1000, tariff="farm")
    valley.quarter(number, 7200)
    assert units_after_the_release(valley, number, 7400) == 6400
