from support import County


def test_two_branches_can_use_the_same_shelf_code(tmp_path):
    county = County(tmp_path)
    county.shelves.add("HBR", "LARGE PRINT")
    county.shelves.add("MIL", "LARGE PRINT")
    assert [shelf.code for shelf in county.shelves.at("MIL")] == ["LARGE PRINT"]
