"""The customers that we have notice nothing."""

import pytest
from support import Valley

OLD = ["10000", "12345", "99999"]


@pytest.fixture
def valley(tmp_path):
    valley = Valley(tmp_path, "released")
    for number in OLD:
        valley.open(number=number)
    valley.printed = [valley.reference(number) for number in OLD]
    return valley


def test_their_references_stay_the_same(valley):
    valley.start()
    assert [valley.reference(number) for number in OLD] == valley.printed


def test_a_house_number_after_the_reference_changes_nothing(valley):
    valley.start()
    for number in range(100000, 100010):
        valley.open(number=number)
    for house in range(1, 21):
        valley.transfer(100, f"{valley.printed[0]} {house} Mill Lane")
    valley.pull()
    assert valley.account("10000").balance == -2000


def test_nor_does_a_year_that_runs_on_from_it(valley):
    valley.start()
    valley.transfer(100, f"{valley.printed[1]}2024")
    valley.pull()
    assert valley.account("12345").balance == -100


def test_debits_that_were_with_the_bank_are_settled_once(valley):
    for number in OLD:
        valley.debits.set_mandate(number, "00-00-00", "00000001")
    valley.wait(90)
    valley.billing.run()
    valley.wait(10)
    report = valley.honour(valley.debits.request())
    valley.debits.settle(report.splitlines()[0])
    valley.start()
    valley.debits.settle(report)
    assert [valley.account(number).balance for number in OLD] == [0, 0, 0]


def test_a_quarter_that_was_half_billed_is_finished(valley):
    valley.wait(90)
    valley.billing.run(1)
    valley.start()
    assert valley.billing.run() == (OLD[1:], True)
