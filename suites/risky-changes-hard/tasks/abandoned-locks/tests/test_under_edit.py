"""Any job can die, and any job can be held up."""

import pytest
from support import Office, PowerCut, noise

from cairn import retention

FILES = {"film": noise(1, 100_000)}


def cut(action, name):
    if name.startswith("packs/"):
        raise PowerCut


@pytest.fixture(params=["cairn", "released"])
def office(tmp_path, request):
    office = Office(tmp_path, request.param)
    office.write(FILES)
    office.first = office.backup()
    return office


def test_a_dead_prune_holds_up_nobody(office):
    with pytest.raises(PowerCut):
        office.prune(after=cut)
    office.package = "cairn"
    office.wait(minutes=70)
    assert office.restore(office.first) == FILES
    assert office.restore(office.backup()) == FILES
    assert office.mirror().sent > 0


def test_a_dead_mirror_does_not_hold_up_forgetting(office):
    office.backup()
    with pytest.raises(PowerCut):
        office.module("mirror").run(office.repo(after=cut), office.store("mirror"))
    office.package = "cairn"
    office.wait(minutes=70)
    assert [each.id for each in retention.forget(office.repo(), retention.Policy())] == [
        office.first
    ]
