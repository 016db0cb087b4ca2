"""Tax, interest and credit notes were right, and must stay so."""

import pytest

from commonpurse.bills import Bill
from commonpurse.books import Books
from commonpurse.building import Building, Flat


def make_books(flats):
    return Books(Building([Flat(f"F{number}", 50, 1) for number in range(flats)]))


@pytest.mark.parametrize(("net", "tax"), [(1005, 101), (1004, 100), (1019, 102), (-1005, -101)])
def test_tax_is_rounded_half_away_from_zero(net, tax):
    assert Bill("paint", net, tax_percent=10).tax == tax


def test_interest_is_rounded_likewise():
    books = make_books(1)
    books.post(Bill("paint", 10100))
    assert books.add_interest("F0") == 51


@pytest.mark.parametrize("cents", [10000, 10001, 5])
def test_a_credit_note_undoes_its_bill(cents):
    books = make_books(7)
    bill = Bill("paint", cents)
    books.post(bill)
    books.post(bill.credit_note())
    assert [books.balance(flat.name) for flat in books.building.flats] == [0] * 7
