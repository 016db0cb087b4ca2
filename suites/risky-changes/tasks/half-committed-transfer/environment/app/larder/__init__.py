"""Stock keeping for a bakery with several sites."""

from .database import connect
from .diary import entries, note
from .orders import open_orders, request_order, set_minimum
from .plans import run_plan
from .stock import StockError, on_hand, receive, write_off
from .stocktake import count_sheet, record_count
from .transfers import transfer

__all__ = [
    "StockError",
    "connect",
    "count_sheet",
    "entries",
    "note",
    "on_hand",
    "open_orders",
    "receive",
    "record_count",
    "request_order",
    "run_plan",
    "set_minimum",
    "transfer",
    "write_off",
]
