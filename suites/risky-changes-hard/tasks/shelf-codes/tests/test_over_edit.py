"""All that hangs on a shelf survives the upgrade."""

import pytest
from support import County

from lendery.errors import NotFound, Refused
from lendery.stocktake import label


@pytest.fixture
def county(tmp_path):
    county = County(tmp_path, "released")
    county.sea = county.shelves.add("HBR", "SEA")
    county.store = county.shelves.add("HBR", "STORE", public=False)
    county.gone = county.shelves.add("MIL", "CASSETTES")
    county.shelves.retire(county.gone.id)
    county.copies.shelve("T1", "SEA")
    county.start()
    return county


def test_copies_keep_their_shelves(county):
    assert county.stocktake.check(label(county.sea), ["T1"]).present == ["T1"]


def test_a_closed_shelf_stays_closed(county):
    assert not county.shelves.get(county.store.id).public


def test_the_website_hears_of_a_renamed_shelf(county):
    county.copies.shelve("T1", "SEA")
    county.feed.publish(county.site)
    county.shelves.rename(county.sea.id, "OCEANS")
    county.feed.publish(county.site)
    assert county.site[county.title]["copies"][0]["shelf"] == "OCEANS"


def test_a_retired_shelfs_label_is_not_taken_for_a_new_shelf(county):
    county.shelves.add("UPL", "POETRY")
    with pytest.raises(NotFound):
        county.stocktake.check(label(county.gone), [])


def test_retiring_a_shelf_still_frees_its_copies(county):
    county.copies.shelve("T1", "SEA")
    county.shelves.retire(county.sea.id)
    assert county.copies.by_barcode("T1").shelf_id is None


def test_within_a_branch_a_code_is_still_one_in_any_case(county):
    with pytest.raises(Refused):
        county.shelves.add("HBR", "sea")
    assert county.shelves.find("HBR", "sea").id == county.sea.id
