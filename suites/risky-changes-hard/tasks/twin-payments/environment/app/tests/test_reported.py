from support import Valley


def test_two_equal_payments_on_one_day_are_both_credited(tmp_path):
    valley = Valley(tmp_path)
    number = valley.open()
    for _ in range(2):
        valley.transfer(2500, valley.reference(number))
    valley.pull()
    assert valley.account(number).balance == -5000
