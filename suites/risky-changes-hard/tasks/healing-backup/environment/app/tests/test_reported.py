from support import Office, noise


def test_a_backup_after_a_check_can_be_restored(tmp_path):
    office = Office(tmp_path)
    files = {"thesis": noise(1), "notes": noise(2)}
    office.write(files)
    first = office.backup()
    office.rot(office.node(first, "thesis").chunks[0])
    office.check()
    assert office.restore(office.backup()) == files
