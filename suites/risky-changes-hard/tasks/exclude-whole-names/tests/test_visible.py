from support import Office


def test_a_pattern_does_not_match_part_of_a_name(tmp_path):
    office = Office(tmp_path)
    wanted = {"building-permits/2023.pdf": b"1", "rebuild notes.txt": b"2"}
    office.write(wanted | {"build/app.o": b"3", "lib/build/lib.o": b"4"})
    assert office.restore(office.backup(exclude=["build"])) == wanted
