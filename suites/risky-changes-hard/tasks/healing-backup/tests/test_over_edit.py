"""Data that is sound, and the other ways of getting it back, are left alone."""

import shutil

import pytest
from support import Office, noise

FILES = {"thesis": noise(1), "notes": noise(2), "old letter": noise(3)}


@pytest.fixture
def office(tmp_path):
    office = Office(tmp_path)
    office.write(FILES)
    office.first = office.backup()
    office.mirror()
    return office


def rot(office):
    return office.rot(office.node(office.first, "thesis").chunks[0])


def test_the_rest_of_a_damaged_pack_is_kept(office):
    rot(office)
    office.write({"old letter": None})
    office.check()
    office.backup()
    office.prune()
    assert office.restore(office.first)["old letter"] == FILES["old letter"]


def test_the_mirror_keeps_the_only_good_copy(office):
    rot(office)
    office.check()
    office.prune()
    office.mirror()
    assert office.restore(office.first, "mirror") == FILES


def test_a_pack_can_still_be_copied_back_from_the_mirror(office):
    pack = rot(office)
    office.check()
    shutil.copy(office.folder / "mirror/packs" / pack.name, pack)
    assert office.check().broken == []
    assert office.restore(office.first) == FILES


def test_damage_that_nobody_can_mend_is_still_reported(office):
    rot(office)
    office.write({"thesis": None})
    for _ in range(2):
        assert office.check().broken == [office.first]
        office.backup()


def test_a_clean_check_makes_nobody_read_everything_again(office):
    office.check()
    office.backup()
    assert office.summary.files_read == 0


def test_nor_does_old_damage_every_week(office):
    rot(office)
    for _ in range(3):
        office.check()
        office.backup()
    assert office.summary.files_read == 0
