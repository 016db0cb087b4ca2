from support import County


def test_a_book_put_into_the_kiosk_on_time_costs_nothing(tmp_path):
    county = County(tmp_path)
    county.loans.lend("T1", "ADA", "UPL")
    county.wait(26)
    county.kiosk.upload("k1", "UPL", "1|2024-03-24T15:00:00|IN|T1")
    assert county.owes("ADA") == 0
