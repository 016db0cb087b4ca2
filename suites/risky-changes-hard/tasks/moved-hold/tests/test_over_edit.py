"""The rest of a hold's life is as it was."""

import pytest
from support import County

from lendery.errors import Refused


@pytest.fixture
def county(tmp_path):
    return County(tmp_path)


def test_a_branch_that_no_copy_can_reach_is_refused(county):
    maps = county.catalogue.add("Tithe Maps", "Anon").id
    county.copies.add("LOCAL", maps, "HBR", travels=False)
    hold = county.holds.place("ADA", maps, "HBR")
    with pytest.raises(Refused):
        county.holds.change_pickup(hold.id, "MIL")
    assert (county.holds.get(hold.id).pickup, county.holds.position(hold.id)) == ("HBR", 1)


def test_the_change_is_free(county):
    hold = county.holds.place("ADA", county.title, "HBR")
    county.holds.change_pickup(hold.id, "MIL")
    assert county.owes("ADA") == 60


@pytest.mark.parametrize("package", ["lendery", "released"])
def test_scanning_the_hold_shelf_neither_writes_again_nor_extends(tmp_path, package):
    county = County(tmp_path, package)
    county.holds.place("ADA", county.title, "HBR")
    county.loans.take_back("T1", "HBR")
    shelf = county.reports.hold_shelf("HBR")
    county.wait(2)
    county.start()
    county.loans.take_back("T1", "HBR")
    assert county.inbox("ADA") == ["Ready at Harbour: Tides"]
    assert county.reports.hold_shelf("HBR") == shelf


def test_a_notice_that_was_queued_before_the_release_goes_out(tmp_path):
    county = County(tmp_path, "released")
    county.holds.place("ADA", county.title, "HBR")
    county.loans.take_back("T1", "HBR")
    county.start()
    assert county.inbox("ADA") == ["Ready at Harbour: Tides"]


def test_a_hold_that_has_ended_cannot_be_moved(county):
    hold = county.holds.place("ADA", county.title, "HBR")
    county.holds.cancel(hold.id)
    with pytest.raises(Refused):
        county.holds.change_pickup(hold.id, "MIL")
