"""Every form of pattern, in every place where exclusions count."""

import pytest
from support import Office

from cairn import compare, snapshots


@pytest.mark.parametrize(
    ("pattern", "left_out", "wanted"),
    [
        ("*.log", "src/run.log", "src/run.logic"),
        ("cache/", "app/cache/page", "app/geocache/map"),
        ("docs/drafts", "book/docs/drafts/one", "book/docs/draftsmen"),
        ("docs/drafts", "docs/drafts/one", "olddocs/drafts/one"),
    ],
)
def test_each_form_matches_whole_names(tmp_path, pattern, left_out, wanted):
    office = Office(tmp_path)
    office.write({left_out: b"1", wanted: b"2"})
    assert list(office.restore(office.backup(exclude=[pattern]))) == [wanted]


@pytest.mark.parametrize("is_tagged", [False, True])
def test_rolling_back_to_a_new_snapshot_removes_what_was_added(tmp_path, is_tagged):
    office = Office(tmp_path)
    office.write({"plan": b"1"})
    made = office.backup(exclude=["build"])
    if is_tagged:
        snapshots.tag(office.repo(), made, "audit")
    office.write({"rebuild notes.txt": b"2", "build/app.o": b"3"})
    assert set(office.restore(made, target="laptop", exact=True)) == {"plan", "build/app.o"}


def test_the_files_that_were_missed_show_as_waiting_for_a_backup(tmp_path):
    office = Office(tmp_path, "released")
    office.write({"plan": b"1", "rebuild notes.txt": b"2", "build/app.o": b"3"})
    made = office.backup(exclude=["build"])
    office.package = "cairn"
    changes = compare.with_disk(office.repo(), office.snapshot(made), office.job(exclude=["build"]))
    assert changes.lines() == ["+ rebuild notes.txt"]
