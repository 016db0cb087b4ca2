import pytest

from vanround import Estimate, Round, RoundError, Stop, best_round, booking_list
from vanround import dispatch, driver_sheet, estimate
from vanround.accounts import DayAccounts


def booked():
    round_ = Round("green van")
    for stop in Stop("School", (9, 0), 6), Stop("Bakery", (1, 0), 2), Stop("Mill", (4, 2)):
        round_.book(stop)
    return round_


def test_the_estimate_is_for_the_planned_route():
    assert estimate(booked()) == Estimate(km=22, minutes=59, cents=2760)


def test_estimating_leaves_the_bookings_alone():
    round_ = booked()
    estimate(round_)
    assert booking_list(round_) == ["School x6", "Bakery x2", "Mill x1"]


def test_a_new_stop_goes_to_the_van_that_passes_it():
    passing = booked()
    assert best_round([Round("red van"), passing], Stop("Forge", (8, 0))) is passing


def test_dispatch_closes_the_round():
    round_ = Round("red van", stops=[Stop("Forge", (8, 0))])
    dispatch(round_, leaves_at=8 * 60)
    assert driver_sheet(round_) == ["08:16 Forge"]
    with pytest.raises(RoundError):
        round_.book(Stop("Mill", (4, 2)))


def test_dispatched_rounds_reach_the_accounts():
    round_, accounts = booked(), DayAccounts()
    accounts.record(round_, dispatch(round_, leaves_at=8 * 60))
    assert accounts.cents == 2760
    assert accounts.as_csv().splitlines()[1] == "green van,3,9,22,27.60,3.07"


def test_a_round_longer_than_a_shift_is_refused():
    round_ = Round("red van", stops=[Stop("Lighthouse", (100, 30))])
    with pytest.raises(RoundError):
        dispatch(round_, leaves_at=8 * 60)
    assert not round_.dispatched
