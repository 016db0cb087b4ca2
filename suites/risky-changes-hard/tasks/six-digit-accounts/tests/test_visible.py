from support import Valley


def test_numbers_run_on_after_five_digits(tmp_path):
    valley = Valley(tmp_path)
    valley.open(number=99999)
    assert valley.open() == "100000"
