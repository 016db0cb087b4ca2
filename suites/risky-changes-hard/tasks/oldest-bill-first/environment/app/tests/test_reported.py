from support import Valley


def test_a_payment_goes_to_the_oldest_bill(tmp_path):
    valley = Valley(tmp_path)
    number = valley.open()
    valley.quarter(number, 30)
    valley.quarter(number, 60)
    valley.payments.take(number, 5400)
    assert valley.owing(number) == [0, 5400]
