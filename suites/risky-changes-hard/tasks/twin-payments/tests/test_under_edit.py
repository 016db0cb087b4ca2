"""However the twins arrive."""

from contextlib import suppress

import pytest
from support import Valley


@pytest.fixture
def valley(tmp_path):
    valley = Valley(tmp_path)
    valley.number = valley.open()
    return valley


def send(valley, times=1):
    for _ in range(times):
        valley.transfer(2500, valley.reference(valley.number))


def credit(valley):
    return -valley.account(valley.number).balance


def test_on_different_pages(valley):
    valley.bank.page_size = 2
    send(valley, 3)
    valley.pull()
    assert credit(valley) == 7500


def test_with_a_dropped_connection_between_them(valley):
    valley.bank.page_size = valley.bank.drops_at = 1
    send(valley, 2)
    with suppress(ConnectionError):
        valley.pull()
    valley.pull()
    assert credit(valley) == 5000


def test_one_in_the_morning_and_one_in_the_afternoon(valley):
    for _ in range(2):
        send(valley)
        valley.pull()
    assert credit(valley) == 5000


def test_typed_a_little_differently(valley):
    send(valley)
    valley.transfer(2500, valley.reference(valley.number).lower())
    valley.pull()
    assert credit(valley) == 5000


def test_in_a_statement(valley):
    send(valley, 2)
    valley.statements.load(valley.download())
    assert credit(valley) == 5000


def test_without_a_reference(valley):
    for _ in range(2):
        valley.transfer(2500, "water")
    valley.pull()
    for item in valley.suspense.waiting():
        valley.suspense.assign(item.id, valley.number)
    valley.pull()
    assert (credit(valley), valley.suspense.waiting()) == (5000, [])


def test_each_can_be_reversed(valley):
    send(valley, 2)
    valley.pull()
    first, _ = valley.account(valley.number).payments
    valley.payments.reverse(valley.number, first, "recalled")
    valley.pull()
    assert credit(valley) == 2500


def test_the_one_that_was_missed_is_found_in_an_old_statement(valley):
    valley.start("released")
    send(valley, 2)
    valley.pull()
    valley.start()
    valley.wait(30)
    valley.statements.load(valley.download())
    assert credit(valley) == 5000
