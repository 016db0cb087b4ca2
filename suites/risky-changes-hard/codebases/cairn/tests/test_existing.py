import io
import tarfile

import pytest
from support import Office, PowerCut, noise

from cairn import archive, browse, chunker, cli, compare, health, locks, retention, snapshots
from cairn.errors import BadJob, Busy

FILES = {"plan.txt": b"first draft\n", "photos/a.jpg": noise(1, 50_000), "photos/b.jpg": noise(2)}


@pytest.fixture
def office(tmp_path):
    office = Office(tmp_path)
    office.write(FILES)
    return office


def test_what_is_backed_up_can_be_restored(office):
    assert office.restore(office.backup()) == FILES


def test_links_and_permissions_come_back(office):
    (office.folder / "laptop/newest").symlink_to("photos/b.jpg")
    (office.folder / "laptop/plan.txt").chmod(0o600)
    office.restore(office.backup(), target="out")
    assert str((office.folder / "out/newest").readlink()) == "photos/b.jpg"
    assert (office.folder / "out/plan.txt").stat().st_mode & 0o777 == 0o600


def test_an_unchanged_file_is_not_read_again(office):
    office.backup()
    office.write({"plan.txt": b"the second draft\n"})
    office.backup()
    assert office.summary.files_read == 1


def test_machines_share_their_data(office):
    office.backup()
    office.write(FILES, "desktop")
    office.backup("desktop")
    assert office.summary.stored < 2000


def test_an_insertion_moves_few_cuts():
    data = noise(3, 100_000)
    old, new = (set(chunker.chunks(io.BytesIO(each), 4096)) for each in (data, b"new" + data))
    assert len(new - old) <= 2


def test_excluded_files_are_left_out(office):
    office.write({"build/app.o": b"1", "src/run.log": b"2"})
    assert office.restore(office.backup(exclude=["build", "*.log"])) == FILES


def test_a_pattern_must_not_match_everything(office):
    with pytest.raises(BadJob):
        office.job(exclude=["*"])


def test_an_exact_restore_rolls_a_folder_back(office):
    first = office.backup()
    office.write({"plan.txt": b"spoilt", "new/extra.txt": b"1"})
    assert office.restore(first, target="laptop", exact=True) == FILES


def test_retention_keeps_one_a_day_and_what_is_tagged(office):
    made = []
    for _ in range(6):
        made.append(office.backup())
        office.wait(hours=12)
    snapshots.tag(office.repo(), made[0], "audit")
    retention.forget(office.repo(), retention.Policy(daily=2))
    assert [each.id for each in snapshots.every(office.repo())] == [made[0], made[3], made[5]]


def test_prune_removes_what_only_a_forgotten_snapshot_had(office):
    first = office.backup()
    office.write({"photos/a.jpg": None})
    second = office.backup()
    office.forget(first)
    assert office.prune().freed > 30_000
    assert set(office.restore(second)) == {"plan.txt", "photos/b.jpg"}


def test_prune_waits_for_others(office):
    with locks.hold(office.repo("laptop"), "backup"), pytest.raises(Busy):
        office.prune()


def test_a_power_cut_leaves_no_snapshot(office):
    def cut(action, name):
        if name.startswith("pending/"):
            raise PowerCut

    with pytest.raises(PowerCut):
        office.backup(after=cut)
    assert snapshots.every(office.repo()) == []
    assert office.restore(office.backup()) == FILES


def test_check_finds_rot(office):
    first = office.backup()
    assert office.check().broken == []
    office.rot(office.node(first, "plan.txt").chunks[0])
    assert office.check().broken == [first]
    assert any("damaged" in concern for concern in health.concerns(office.repo()))


def test_the_mirror_is_a_repository(office):
    first = office.backup()
    office.mirror()
    assert office.mirror().sent == 0
    assert office.restore(first, "mirror") == FILES


def test_two_snapshots_are_compared_by_content(office):
    first = office.snapshot(office.backup())
    office.write({"plan.txt": None, "photos/b.jpg": b"cropped", "notes": b""})
    second = office.snapshot(office.backup())
    lines = compare.between(office.repo(), first, second).lines()
    assert lines == ["+ notes", "~ photos/b.jpg", "- plan.txt"]
    assert browse.content(office.repo(), second, "photos/b.jpg") == b"cropped"


def test_a_snapshot_can_be_exported(office):
    snapshot, file = office.snapshot(office.backup()), io.BytesIO()
    archive.write(office.repo(), snapshot, file)
    with tarfile.open(fileobj=io.BytesIO(file.getvalue())) as tar:
        assert tar.extractfile("photos/a.jpg").read() == FILES["photos/a.jpg"]


def test_the_command_line(office, capsys):
    job = office.folder / "job.toml"
    job.write_text('repository = "repo"\nsource = "laptop"\ncache = "cache"\n')
    for command in ("backup", "ls latest photos", "check", "health", "drill", "usage"):
        assert cli.main(["--job", str(job), *command.split()]) == 0
    assert "a.jpg" in capsys.readouterr().out
