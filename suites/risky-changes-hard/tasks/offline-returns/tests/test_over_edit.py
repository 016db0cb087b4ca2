"""Only the borrower's fine goes back in time. Ada's loan is due on 25 March."""

from datetime import date

import pytest
from support import County

ON_TIME = "1|2024-03-24T15:00:00|IN|T1"


@pytest.fixture
def county(tmp_path):
    county = County(tmp_path)
    county.loan = county.loans.lend("T1", "ADA", "HBR")
    county.wait(26)
    return county


def test_the_treasurer_is_sent_the_correction(county):
    county.kiosk.upload("k1", "HBR", "1|2024-03-27T15:00:00|IN|T1")
    county.wait(2)
    assert county.booked() == county.owes("ADA")


def test_a_waived_fine_is_not_given_back_as_well(county):
    county.fines.waive(county.loan, "says that she returned it")
    county.kiosk.upload("k1", "HBR", ON_TIME)
    assert county.owes("ADA") == 0


def test_what_ran_up_before_a_renewal_stands(county):
    county.loans.renew("T1")
    county.wait(3)
    county.kiosk.upload("k1", "HBR", "1|2024-03-31T15:00:00|IN|T1")
    assert county.owes("ADA") == 100


def test_a_second_scan_of_the_same_return_gives_nothing_more(county):
    county.kiosk.upload("k1", "HBR", "1|2024-03-27T15:00:00|IN|T1")
    owed = county.owes("ADA")
    county.kiosk.upload("k1", "HBR", "1|2024-03-27T15:00:00|IN|T1\n2|2024-03-27T15:00:05|IN|T1")
    assert county.owes("ADA") == owed


def test_the_next_in_line_has_a_full_week_to_collect(county):
    county.holds.place("BEN", county.title, "HBR")
    county.kiosk.upload("k1", "HBR", ON_TIME)
    assert county.reports.hold_shelf("HBR") == [("Ben", "T1", date(2024, 4, 6))]


def test_a_copy_that_has_moved_on_stays_where_it_is(county):
    county.holds.place("BEN", county.title, "MIL")
    county.loans.take_back("T1", "HBR")
    county.drive_van()
    county.kiosk.upload("k1", "HBR", ON_TIME)
    copy = county.copies.by_barcode("T1")
    assert (copy.status, copy.location) == ("hold_shelf", "MIL")
