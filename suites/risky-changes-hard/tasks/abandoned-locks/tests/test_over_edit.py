"""A slow job is not dead, and one that seemed dead may wake up."""

from contextlib import suppress

import pytest
from support import Office, noise

from cairn import locks, snapshots
from cairn.errors import Busy

FILM = {"film": noise(1, 250_000)}
NOTES = {"notes": noise(2)}


def is_pack(action, name, wanted="write"):
    return action == wanted and name.startswith("packs/")


def slowly(office, overtaken):
    """Each pack takes a quarter of an hour, and a prune is tried after each."""

    def after(action, name):
        if is_pack(action, name):
            office.wait(minutes=15)
            with suppress(Busy):
                office.prune()
                overtaken.append(name)

    return after


def assert_all_snapshots_are_whole(office):
    office.wait(hours=2)
    assert office.check().broken == []


@pytest.fixture
def office(tmp_path):
    return Office(tmp_path)


@pytest.fixture
def forgotten(office):
    """The film is in the repository, though no snapshot holds it any more."""
    office.write(FILM, "old")
    office.write(NOTES, "desktop")
    first = office.backup("old")
    office.backup("desktop")
    office.forget(first)
    return office


def test_a_lock_holds_for_most_of_an_hour(office):
    with locks.hold(office.repo("laptop"), "backup"):
        office.wait(minutes=45)
        with pytest.raises(Busy):
            office.prune()


def test_a_backup_of_one_large_file_is_alive(office):
    overtaken = []
    office.write(FILM)
    made = office.backup(after=slowly(office, overtaken))
    assert overtaken == []
    assert office.restore(made) == FILM


def test_a_long_mirror_is_alive(office):
    overtaken = []
    office.write(FILM)
    made = office.backup()
    office.mirror(after=slowly(office, overtaken))
    assert overtaken == []
    assert office.restore(made, "mirror") == FILM


@pytest.mark.parametrize("packs_sent", [1, 3])
def test_a_laptop_that_wakes_up_saves_no_broken_snapshot(forgotten, packs_sent):
    office, sent = forgotten, []

    def sleep(action, name):
        if is_pack(action, name):
            sent.append(name)
            if len(sent) == packs_sent:
                office.wait(hours=8)
                with suppress(Busy):
                    office.prune()

    files = FILM | {"new": noise(3, 50_000)}
    office.write(files)
    with suppress(Exception):  # giving up is as good as recovering
        office.backup(after=sleep)
    assert len(sent) >= packs_sent
    assert_all_snapshots_are_whole(office)
    assert office.restore(office.backup()) == files


@pytest.mark.parametrize("step", ["read", "delete"])
def test_a_prune_that_wakes_up_removes_nothing_that_is_used_again(forgotten, step):
    office, slept = forgotten, []

    def sleep(action, name):
        if is_pack(action, name, step) and not slept:
            slept.append(name)
            office.wait(hours=8)
            with suppress(Busy):
                office.backup()

    office.write(FILM)
    with suppress(Exception):
        office.prune(after=sleep)
    assert slept
    assert snapshots.every(office.repo())
    assert_all_snapshots_are_whole(office)
