"""A long number works wherever a short one does."""

import pytest
from support import Valley


@pytest.fixture
def valley(tmp_path):
    valley = Valley(tmp_path)
    valley.old = [valley.open(number=10000), valley.open(number=99999)]
    valley.new = [valley.open() for _ in range(10)]
    return valley


def balances(valley, numbers):
    return [valley.account(number).balance for number in numbers]


def test_they_go_on_in_order(valley):
    assert valley.new == [str(number) for number in range(100000, 100010)]


def test_each_is_billed_once_a_quarter(valley):
    valley.wait(90)
    billed = [number for _ in range(4) for number in valley.billing.run(3)[0]]
    assert sorted(billed) == sorted(valley.old + valley.new)


@pytest.mark.parametrize("after", ["", " 4 Mill Lane"])
def test_a_transfer_reaches_each(valley, after):
    for number in valley.new:
        valley.transfer(100, valley.reference(number) + after)
    valley.pull()
    assert balances(valley, valley.new) == [-100] * 10
    assert balances(valley, valley.old) == [0, 0]


def test_one_wrong_digit_does_not_pay_a_neighbour(valley):
    reference = valley.reference("100001")
    for place in [place for place, sign in enumerate(reference) if sign.isdigit()][-2:]:
        for digit in set("0123456789") - {reference[place]}:
            valley.transfer(100, reference[:place] + digit + reference[place + 1 :])
    valley.pull()
    assert balances(valley, valley.new) == [0] * 10


def test_direct_debits_are_collected(valley):
    numbers = valley.old + valley.new
    for number in numbers:
        valley.debits.set_mandate(number, "00-00-00", "00000001")
    valley.wait(90)
    valley.billing.run()
    valley.wait(10)
    assert valley.debits.settle(valley.honour(valley.debits.request())).collected == 12
    assert balances(valley, numbers) == [0] * 12
