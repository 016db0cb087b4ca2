"""The measure is a new repository that holds only the snapshots that remain."""

import pytest
from support import Office, noise

FILES = {f"docs/{number:02d}": noise(number) for number in range(80)}
MARGIN = 1.15


def needed(folder, files):
    folder.mkdir()
    office = Office(folder, "released")
    office.write(files)
    office.backup()
    return office.size()


@pytest.mark.parametrize("place", ["repo", "mirror"])
def test_a_quarter_of_each_pack_is_worth_freeing(tmp_path, place):
    office = Office(tmp_path, "released")
    office.write(FILES)
    first = office.backup()
    kept = {name: data for number, (name, data) in enumerate(FILES.items()) if number % 4}
    office.write(dict.fromkeys(FILES.keys() - kept.keys()))
    second = office.backup()
    office.mirror()
    office.forget(first)
    office.package = "cairn"
    office.prune()
    office.mirror()
    assert office.size(place) < MARGIN * needed(tmp_path / "new", kept)
    assert office.restore(second, place) == kept


def test_what_two_machines_stored_at_once_is_kept_once(tmp_path):
    office = Office(tmp_path, "released")
    office.write(FILES)
    office.write(FILES, "desktop")
    made = []

    def overlap(action, name):
        if action == "write" and name.startswith("packs/") and not made:
            made.append(office.backup("desktop"))

    made.append(office.backup(after=overlap))
    office.package = "cairn"
    office.prune()
    assert office.size() < MARGIN * needed(tmp_path / "new", FILES)
    assert [office.restore(each) for each in made] == [FILES, FILES]


def test_it_works_on_a_disk_that_is_nearly_full(tmp_path):
    office = Office(tmp_path, "released")
    files = {f"{number:03d}": noise(number) for number in range(200)}
    office.write(files)
    first = office.backup()
    office.write(dict.fromkeys(list(files)[::2]))
    office.backup()
    office.forget(first)
    office.package = "cairn"
    before = office.size()

    def watch(action, name):
        if action == "write":
            assert office.size() < before * 1.25, "the disk is full"

    office.prune(after=watch)
    assert office.size() < before * 0.6
