import pytest

from commonpurse.bills import Bill, read_bills
from commonpurse.books import Books
from commonpurse.budget import monthly_advances
from commonpurse.building import Building, Flat
from commonpurse.reports import flat_statement


@pytest.fixture
def books():
    return Books(Building([Flat("1A", 50, 1), Flat("1B", 50, 2), Flat("2A", 100, 3, floor=1)]))


def test_a_bill_is_shared_by_area(books):
    shares = books.post(Bill("roof", 100000, "area", tax_percent=20))
    assert shares == {"1A": 30000, "1B": 30000, "2A": 60000}


def test_a_payment_reduces_the_balance(books):
    books.post(Bill("water", 6000, "residents"))
    books.receive("1B", 1500)
    assert flat_statement(books, "1B").endswith(" 5.00")


def test_the_ground_floor_does_not_pay_for_the_lift(books):
    assert books.post(Bill("lift service", 45000, "lift")) == {"1A": 0, "1B": 0, "2A": 45000}


def test_an_unknown_basis_posts_nothing(books):
    with pytest.raises(ValueError):
        books.post(Bill("windows", 9000, "windows"))
    assert books.bills == []


def test_advances_cover_next_year(books):
    books.post(Bill("heating", 240000, "area"))
    assert monthly_advances(books, rise_percent=5) == {"1A": 5500, "1B": 5500, "2A": 10500}


def test_bills_are_imported():
    lines = ["title,net,basis,tax_percent", "gutters,80.5,area,20"]
    assert read_bills(lines) == [Bill("gutters", 8050, "area", 20)]


@pytest.mark.parametrize("cents", [10000, 20000])
def test_shares_add_up_to_the_bill(books, cents):
    assert sum(books.post(Bill("cleaning", cents)).values()) == cents
    assert books.discrepancy() == 0
