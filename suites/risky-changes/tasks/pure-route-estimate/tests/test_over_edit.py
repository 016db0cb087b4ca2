"""The office's own order is respected, before dispatch and after it."""

from vanround import Round, Stop, booking_list, dispatch, driver_sheet, loading_list, move_stop


def test_a_stop_moved_by_hand_stays_moved():
    stops = [Stop("Bakery", (1, 0), 2), Stop("Mill", (4, 2)), Stop("School", (9, 0), 6)]
    round_ = Round("green van", stops=stops)
    dispatch(round_, leaves_at=8 * 60)
    move_stop(round_, "School", 1)
    assert driver_sheet(round_) == ["08:18 School", "08:39 Bakery", "08:54 Mill"]
    assert loading_list(round_) == ["1 for Mill", "2 for Bakery", "6 for School"]


def test_bookings_are_listed_as_they_came_in():
    round_ = Round("green van")
    round_.book(Stop("School", (9, 0), 6))
    round_.book(Stop("Bakery", (1, 0), 2))
    assert booking_list(round_) == ["School x6", "Bakery x2"]
