import pytest

from larder import StockError, connect, entries, on_hand, open_orders, receive, run_plan
from larder import count_sheet, record_count, set_minimum, transfer, write_off


@pytest.fixture
def db():
    db = connect(":memory:")
    receive(db, "mill", "flour", 10)
    receive(db, "mill", "yeast", 2)
    return db


def test_a_transfer_moves_every_line(db):
    transfer(db, "mill", "stall", [("flour", 4), ("yeast", 1)])
    assert (on_hand(db, "mill", "flour"), on_hand(db, "stall", "flour")) == (6, 4)
    assert entries(db)[-1] == "1 yeast from mill to stall"


def test_a_refused_transfer_moves_nothing(db):
    with pytest.raises(StockError):
        transfer(db, "mill", "stall", [("flour", 4), ("yeast", 3)])
    assert (on_hand(db, "mill", "flour"), on_hand(db, "stall", "flour")) == (10, 0)


def test_low_stock_is_on_order_until_it_is_delivered(db):
    set_minimum(db, "mill", "flour", 5)
    write_off(db, "mill", "flour", 6, "damp")
    assert open_orders(db) == [("mill", "flour")]
    receive(db, "mill", "flour", 20)
    assert open_orders(db) == []


def test_a_plan_is_run_van_by_van(db):
    outcome = run_plan(db, "van,from,to,item,packs\nA,mill,stall,salt,1\nB,mill,cafe,flour,2\n")
    assert outcome.done == ["B"]
    assert outcome.refused == {"A": "mill has 0 salt, not 1"}


def test_a_count_corrects_the_books(db):
    assert count_sheet(db, "mill") == ["flour", "yeast"]
    assert record_count(db, "mill", "flour", 7) == -3
    assert record_count(db, "mill", "yeast", 2) == 0
    assert on_hand(db, "mill", "flour") == 7
    assert entries(db)[-1] == "flour at mill corrected by -3 after a count"


def test_a_site_cannot_transfer_to_itself(db):
    with pytest.raises(StockError):
        transfer(db, "mill", "mill", [("flour", 1)])
    assert entries(db, "refusal") == ["mill to mill: the two sites are the same"]
