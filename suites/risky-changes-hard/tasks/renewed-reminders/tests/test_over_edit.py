"""What was sent before the release still counts. A loan runs for 21 days."""

import pytest
from support import County


@pytest.fixture
def county(tmp_path):
    county = County(tmp_path, "released")
    county.loans.lend("T1", "ADA", "HBR")
    return county


@pytest.mark.parametrize("days", [18, 25, 45])
def test_the_release_repeats_no_reminder(county, days):
    county.wait(days)
    before = county.inbox("ADA")
    county.start()
    county.wait(2)
    assert county.inbox("ADA") == before


def test_nor_for_a_loan_that_was_renewed_early(county):
    county.wait(5)
    county.loans.renew("T1")
    county.wait(40)
    assert county.inbox("ADA") == ["Due soon: Tides", "Overdue: Tides"]
    county.start()
    county.wait(2)
    assert county.inbox("ADA") == ["Due soon: Tides", "Overdue: Tides"]


@pytest.mark.parametrize("days", [0, 50])
def test_the_bill_comes_two_weeks_after_the_final_notice(county, days):
    county.wait(days)
    county.start()
    county.wait(55 - days)
    assert county.copies.by_barcode("T1").status == "on_loan"
    county.wait(1)
    assert county.inbox("ADA")[-1] == "Bill for Tides"


def test_a_notice_that_was_still_queued_goes_out_once(county):
    county.time = county.time.replace(day=22)
    county.nightly.run(county.folder / "treasury")
    county.start()
    county.wait(1)
    assert county.inbox("ADA") == ["Due soon: Tides"]


def test_a_reminder_is_dropped_if_the_book_has_come_back(county):
    county.start()
    county.time = county.time.replace(day=22)
    county.nightly.run(county.folder / "treasury")
    county.loans.take_back("T1", "HBR")
    assert county.inbox("ADA") == []
