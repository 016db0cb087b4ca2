"""What relied on matching a part of a name."""

import pytest
from support import Office

from cairn import browse, snapshots

LITTER = {"~$budget.xlsx": b"1", ".Trash-1000/old": b"2", "docs/plan.txt.cairn-part": b"3"}


@pytest.mark.parametrize("is_tagged", [False, True])
def test_rolling_back_to_an_old_snapshot_spares_what_it_never_held(tmp_path, is_tagged):
    office = Office(tmp_path, "released")
    files = {"plan": b"1", "building-permits/2023.pdf": b"2", "rebuild notes.txt": b"3"} | LITTER
    office.write(files)
    made = office.backup(exclude=["build"])
    office.package = "cairn"
    if is_tagged:
        snapshots.tag(office.repo(), made, "audit")
    office.write({"added": b"4"})
    assert office.restore(made, target="laptop", exact=True) == files


def test_litter_is_still_left_out(tmp_path):
    office = Office(tmp_path)
    office.write({"plan": b"1"} | LITTER)
    assert list(office.restore(office.backup())) == ["plan"]


@pytest.fixture
def office(tmp_path):
    office = Office(tmp_path)
    office.write({"tax/2023-invoices.ods": b"1", "plan": b"2"})
    office.made = office.backup()
    return office


def test_a_file_is_still_found_by_part_of_its_name(office):
    found = browse.find(office.repo(), ["invoice"])
    assert [version.path for version in found] == ["tax/2023-invoices.ods"]


def test_and_restored_by_it(office):
    assert list(office.restore(office.made, only=["invoice"])) == ["tax/2023-invoices.ods"]


def test_a_pattern_for_folders_still_lets_a_file_of_that_name_through(tmp_path):
    office = Office(tmp_path)
    office.write({"bin/cache": b"1", "app/cache/page": b"2"})
    assert list(office.restore(office.backup(exclude=["cache/"]))) == ["bin/cache"]
