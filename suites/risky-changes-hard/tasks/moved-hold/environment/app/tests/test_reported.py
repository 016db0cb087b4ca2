from support import County


def test_changing_the_branch_keeps_the_place_in_the_queue(tmp_path):
    county = County(tmp_path)
    hold = county.holds.place("ADA", county.title, "HBR")
    county.holds.place("BEN", county.title, "HBR")
    hold = county.holds.change_pickup(hold.id, "MIL")
    assert (hold.pickup, county.holds.position(hold.id)) == ("MIL", 1)
