"""The county's database already exists, and a code is looked up in more than one place."""

import pytest
from support import County


@pytest.fixture
def county(tmp_path):
    county = County(tmp_path, "released")
    county.shelves.add("HBR", "LARGE PRINT")
    county.start()
    return county


def test_a_workaround_can_be_renamed_in_an_existing_database(tmp_path):
    county = County(tmp_path, "released")
    county.shelves.add("HBR", "LARGE PRINT")
    shelf = county.shelves.add("MIL", "LARGE PRINT 2")
    county.start()
    county.shelves.rename(shelf.id, "LARGE PRINT")
    assert [each.code for each in county.shelves.at("MIL")] == ["LARGE PRINT"]


def test_a_copy_goes_on_its_own_branchs_shelf(county):
    county.shelves.add("MIL", "LARGE PRINT")
    for branch in ("HBR", "MIL"):
        copy = county.copies.add(f"{branch}1", county.title, branch, shelf="LARGE PRINT")
        assert county.shelves.get(copy.shelf_id).branch == branch


def test_a_delivery_is_shelved_in_each_branch(county):
    county.shelves.add("MIL", "LARGE PRINT")
    receipt = county.deliveries.receive(
        "barcode,isbn,title,author,price,branch,section\n"
        "HBR1,9780000000002,Kelp,A. Reed,8.99,HBR,Large Print\n"
        "MIL1,9780000000002,Kelp,A. Reed,8.99,MIL,Large Print\n"
        "UPL1,9780000000002,Kelp,A. Reed,8.99,UPL,Large Print\n"
    )
    assert receipt.unshelved == ["UPL1"]
    for branch in ("HBR", "MIL"):
        assert county.shelves.get(county.copies.by_barcode(f"{branch}1").shelf_id).branch == branch
