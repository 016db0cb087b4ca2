"""A copy may have been set aside already. Ada is first in line, and Ben second."""

from datetime import date

import pytest
from support import County


def queue_up(county, title, pickup):
    hold = county.holds.place("ADA", title, pickup)
    county.holds.place("BEN", title, "HBR")
    return hold


@pytest.fixture
def county(tmp_path):
    return County(tmp_path)


def test_a_copy_on_the_van_follows_the_hold(county):
    hold = queue_up(county, county.title, "MIL")
    county.loans.take_back("T1", "HBR")
    county.holds.change_pickup(hold.id, "UPL")
    county.drive_van()
    assert county.copies.by_barcode("T1").location == "UPL"
    assert (county.inbox("ADA"), county.inbox("BEN")) == (["Ready at Upland: Tides"], [])


def test_she_is_told_each_time_that_it_arrives(county):
    hold = queue_up(county, county.title, "HBR")
    county.loans.take_back("T1", "HBR")
    for branch in ("MIL", "HBR"):
        county.wait(1)
        hold = county.holds.change_pickup(hold.id, branch)
        county.drive_van()
    names = ("Harbour", "Millgate", "Harbour")
    assert county.inbox("ADA") == [f"Ready at {name}: Tides" for name in names]


def test_the_old_deadline_does_not_run_out_on_the_van(county):
    hold = queue_up(county, county.title, "HBR")
    county.loans.take_back("T1", "HBR")
    county.wait(6)
    county.holds.change_pickup(hold.id, "MIL")
    county.wait(3)
    county.drive_van()
    assert county.reports.hold_shelf("MIL") == [("Ada", "T1", date(2024, 3, 20))]


def test_a_copy_that_may_not_travel_stays_and_she_gets_the_next(county):
    county.loans.lend("T1", "CY", "HBR")
    county.copies.add("LOCAL", county.title, "HBR", travels=False)
    county.patrons.join("DOT", "Dot", "dot@mail.example")
    hold = queue_up(county, county.title, "HBR")
    county.holds.place("DOT", county.title, "HBR")
    county.loans.take_back("LOCAL", "HBR")
    county.holds.change_pickup(hold.id, "MIL")
    county.loans.take_back("T1", "HBR")
    county.drive_van()
    assert county.copies.by_barcode("LOCAL").location == "HBR"
    assert [row[:2] for row in county.reports.hold_shelf("MIL")] == [("Ada", "T1")]


@pytest.mark.parametrize("pickup", ["HBR", "MIL"])
def test_she_may_choose_the_branch_that_the_copy_was_scanned_at(county, pickup):
    hold = queue_up(county, county.title, pickup)
    county.loans.take_back("T1", "HBR")
    county.holds.change_pickup(hold.id, "HBR")
    county.drive_van()
    assert [row[:2] for row in county.reports.hold_shelf("HBR")] == [("Ada", "T1")]
    assert county.copies.by_barcode("T1").location == "HBR"
