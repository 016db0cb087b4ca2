from support import Valley


def test_a_meter_that_goes_round_has_not_run_backwards(tmp_path):
    valley = Valley(tmp_path)
    number = valley.open(dials=4, value=9968, tariff="farm")
    assert valley.quarter(number, 41).units == 73
