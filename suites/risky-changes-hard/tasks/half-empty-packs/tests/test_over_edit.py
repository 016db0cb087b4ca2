"""Nothing that is still needed goes, here or at the other site."""

from contextlib import suppress

import pytest
from support import Office, PowerCut, noise

from cairn import browse, locks

FILES = {f"docs/{number:02d}": noise(number) for number in range(40)}
KEPT = dict(list(FILES.items())[::3])


@pytest.fixture
def office(tmp_path):
    office = Office(tmp_path, "released")
    office.write(FILES)
    office.first = office.backup()
    office.write(dict.fromkeys(FILES.keys() - KEPT.keys()))
    office.second = office.backup()
    office.package = "cairn"
    return office


def test_each_snapshot_keeps_its_summary(office):
    third = office.backup()
    office.forget(office.first)
    office.prune()
    for each in (office.second, third):
        assert browse.summary(office.repo(), office.snapshot(each)).files == len(KEPT)


def test_the_mirror_gets_what_is_stored_after_a_prune(office):
    office.write({"film": noise("film", 100_000)})
    mistake = office.backup()
    office.mirror()
    office.forget(mistake)
    office.prune()
    office.write({"film": None, "thesis": noise("thesis")})
    last = office.backup()
    office.mirror()
    assert office.restore(last, "mirror") == KEPT | {"thesis": noise("thesis")}
    assert office.restore(office.first, "mirror") == FILES


def test_a_prune_with_nothing_to_free_does_not_cost_a_new_mirror(office):
    office.mirror()
    office.prune()
    assert office.mirror().sent < office.size() / 10


def test_a_machine_stores_again_what_was_pruned(tmp_path):
    office = Office(tmp_path)
    office.write(FILES)
    office.write(KEPT, "desktop")
    first = office.backup()
    office.backup("desktop")
    office.forget(first)
    office.prune()
    assert office.restore(office.backup()) == FILES


def test_an_unfinished_backup_keeps_what_it_has_sent(office):
    def cut(action, name):
        if action == "write" and name.startswith("pending/"):
            raise PowerCut

    office.write({"film": noise("film", 60_000)}, "desktop")
    with pytest.raises(PowerCut):
        office.backup("desktop", after=cut)
    locks.remove(office.repo(), locks.holders(office.repo())[0].id)
    office.backup()
    office.forget(office.first)
    office.prune()
    office.backup("desktop")
    assert office.summary.stored < 35_000


@pytest.mark.parametrize("steps", [1, 2, 4, 7])
def test_a_power_cut_during_a_prune_loses_nothing(office, steps):
    done = []

    def cut(action, name):
        if action != "read" and name.startswith("packs/"):
            done.append(name)
            if len(done) == steps:
                raise PowerCut

    office.forget(office.first)
    with suppress(PowerCut):
        office.prune(after=cut)
    for holder in locks.holders(office.repo()):
        locks.remove(office.repo(), holder.id)
    assert office.restore(office.second) == KEPT
    office.prune()
    assert office.restore(office.second) == KEPT


def test_rot_neither_stops_the_prune_nor_costs_the_mirror_its_good_copy(office):
    office.mirror()
    office.rot(office.node(office.second, "docs/03").chunks[0])
    office.forget(office.first)
    office.prune()
    office.mirror()
    assert office.restore(office.second, "mirror") == KEPT
    assert len(office.restore(office.second)) == len(KEPT) - 1
