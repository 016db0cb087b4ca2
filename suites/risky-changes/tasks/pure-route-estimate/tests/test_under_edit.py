"""Dispatched rounds still follow the planned route, which estimating used to arrange."""

from vanround import Round, Stop, best_round, booking_list, customer_notices
from vanround import dispatch, driver_sheet, loading_list


def booked():
    stops = [Stop("School", (9, 0), 6), Stop("Bakery", (1, 0), 2), Stop("Mill", (4, 2))]
    return Round("green van", stops=stops)


def test_the_paperwork_follows_the_planned_route():
    round_ = booked()
    dispatch(round_, leaves_at=8 * 60)
    assert driver_sheet(round_) == ["08:02 Bakery", "08:17 Mill", "08:36 School"]
    assert loading_list(round_) == ["6 for School", "1 for Mill", "2 for Bakery"]
    assert customer_notices(round_)["School"] == "Expect us between 08:30 and 09:00."


def test_choosing_a_van_leaves_its_bookings_alone():
    round_ = booked()
    best_round([round_], Stop("Forge", (8, 0)))
    assert booking_list(round_) == ["School x6", "Bakery x2", "Mill x1"]
