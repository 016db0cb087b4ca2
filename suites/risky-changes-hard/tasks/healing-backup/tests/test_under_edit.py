"""Damage of each kind is put right, and stays right."""

import pytest
from support import Office, noise

FILES = {"work/thesis": noise(1), "work/notes": noise(2), "film": noise(3, 70_000)}


def rot_in_a_file(office):
    office.rot(office.node(office.first, "work/thesis").chunks[0])


def rot_in_a_listing(office):
    office.rot(office.node(office.first, "work").listing)


def a_pack_cut_short(office):
    pack = office.folder / "repo/packs/00000001"
    pack.write_bytes(pack.read_bytes()[:1000])


@pytest.fixture(params=[rot_in_a_file, rot_in_a_listing, a_pack_cut_short])
def office(tmp_path, request):
    office = Office(tmp_path)
    office.write(FILES)
    office.write(FILES, "desktop")
    office.first = office.backup()
    office.backup("desktop")
    request.param(office)
    assert office.first in office.check().broken
    return office


def test_the_older_snapshot_is_whole_again(office):
    office.backup()
    assert office.restore(office.first) == FILES


def test_it_stays_whole_through_the_weeks_that_follow(office):
    office.backup()
    office.backup("desktop")
    for _ in range(3):
        assert office.check().broken == []
        office.prune()
        assert office.restore(office.first) == FILES


def test_the_laptop_may_be_away_for_a_second_check(office):
    assert office.first in office.check().broken
    office.backup()
    assert office.restore(office.first) == FILES


def test_a_machine_without_the_data_may_back_up_first(office):
    office.write({"post": noise(4)}, "reception")
    office.backup("reception")
    office.backup()
    assert office.restore(office.first) == FILES


def test_a_mirror_that_was_sent_the_damage_is_put_right_too(office):
    office.mirror()
    last = office.backup()
    office.mirror()
    assert office.restore(last, "mirror") == FILES
