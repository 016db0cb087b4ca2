"""Much can happen to a copy while the kiosk is silent. Ada's loan is due on 25 March."""

import pytest
from support import County

TWO_DAYS_LATE = "1|2024-03-27T15:00:00|IN|T1"


@pytest.fixture
def county(tmp_path):
    county = County(tmp_path)
    county.loans.lend("T1", "ADA", "UPL")
    county.wait(26)
    return county


def test_only_the_days_until_the_return_are_charged(county):
    county.kiosk.upload("k1", "UPL", TWO_DAYS_LATE)
    county.wait(2)
    assert county.owes("ADA") == 40


def test_staff_had_already_scanned_the_bin(county):
    county.loans.take_back("T1", "UPL")
    county.wait(2)
    county.kiosk.upload("k1", "UPL", TWO_DAYS_LATE)
    assert county.owes("ADA") == 40


def test_the_copy_had_already_been_lent_again(county):
    later = county.loans.lend("T1", "BEN", "UPL")
    county.wait(2)
    county.kiosk.upload("k1", "UPL", TWO_DAYS_LATE)
    assert county.owes("ADA") == 40
    assert county.loans.get(later.id).returned_at is None


def test_the_copy_went_out_and_came_back_at_the_same_kiosk(county):
    lines = [TWO_DAYS_LATE, "2|2024-03-28T11:00:00|OUT|T1|BEN", "3|2024-03-29T11:00:00|IN|T1"]
    county.kiosk.upload("k1", "UPL", "\n".join(lines))
    assert (county.owes("ADA"), county.owes("BEN")) == (40, 0)
    assert county.copies.by_barcode("T1").status != "on_loan"


def test_a_fine_that_was_paid_becomes_credit(county):
    county.ledger.pay(county.patrons.by_card("ADA").id, 100)
    county.kiosk.upload("k1", "UPL", TWO_DAYS_LATE)
    assert county.owes("ADA") == -60


def test_she_renewed_it_because_it_was_still_on_her_account(county):
    county.loans.renew("T1")
    county.wait(2)
    county.kiosk.upload("k1", "UPL", "1|2024-03-24T15:00:00|IN|T1")
    assert county.owes("ADA") == 0
