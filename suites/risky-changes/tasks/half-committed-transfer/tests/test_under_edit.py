"""A refused transfer leaves nothing, even if a line crossed a reorder minimum on the way."""

import pytest

from larder import StockError, connect, entries, on_hand, open_orders, receive, set_minimum, transfer


@pytest.mark.parametrize("last", [("yeast", 3), ("flour", 3), ("flour", 0)])
def test_nothing_is_left_behind(tmp_path, last):
    db = connect(tmp_path / "larder.db")
    receive(db, "mill", "flour", 10)
    set_minimum(db, "mill", "flour", 5)
    movements = entries(db, "movement")
    with pytest.raises(StockError):
        transfer(db, "mill", "stall", [("flour", 8), last])
    for terminal in db, connect(tmp_path / "larder.db"):
        assert (on_hand(terminal, "mill", "flour"), on_hand(terminal, "stall", "flour")) == (10, 0)
        assert open_orders(terminal) == []
        assert entries(terminal, "movement") == movements
