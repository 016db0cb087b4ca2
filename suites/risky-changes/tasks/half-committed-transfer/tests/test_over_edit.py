"""Whatever was saved at once still is, as another terminal sees it."""

import pytest

from larder import StockError, connect, entries, note, on_hand, open_orders, receive
from larder import request_order, run_plan, set_minimum, transfer


@pytest.fixture
def db(tmp_path):
    return connect(tmp_path / "larder.db")


@pytest.fixture
def other(tmp_path):
    return connect(tmp_path / "larder.db")


def test_a_remark_is_saved(db, other):
    note(db, "fridge serviced")
    assert entries(other) == ["fridge serviced"]


def test_an_order_by_hand_is_saved(db, other):
    request_order(db, "stall", "bags")
    assert open_orders(other) == [("stall", "bags")]


def test_a_refusal_is_saved(db, other):
    with pytest.raises(StockError):
        transfer(db, "mill", "stall", [("salt", 1)])
    assert len(entries(other, "refusal")) == 1


def test_a_good_transfer_is_saved_beside_a_refused_one(db, other):
    receive(db, "mill", "flour", 10)
    set_minimum(db, "mill", "flour", 5)
    run_plan(db, "van,from,to,item,packs\nA,mill,cafe,flour,8\nB,mill,stall,salt,1\n")
    assert on_hand(other, "cafe", "flour") == 8
    assert open_orders(other) == [("mill", "flour")]
    assert "8 flour from mill to cafe" in entries(other, "movement")
