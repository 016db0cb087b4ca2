from support import Office, noise


def test_prune_frees_room_when_files_have_come_and_gone(tmp_path):
    office = Office(tmp_path)
    files = {f"{number:02d}": noise(number) for number in range(60)}
    office.write(files)
    first = office.backup()
    kept = {name: data for name, data in files.items() if int(name) % 4 == 0}
    office.write(dict.fromkeys(files.keys() - kept.keys()))
    second = office.backup()
    office.forget(first)
    office.prune()
    assert office.size() < 90_000
    assert office.restore(second) == kept
