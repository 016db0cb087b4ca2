from webshop.pricing import rebate


def test_exact():
    assert rebate(200, 10) == 20


def test_rounds_up():
    assert rebate(995, 10) == 100
