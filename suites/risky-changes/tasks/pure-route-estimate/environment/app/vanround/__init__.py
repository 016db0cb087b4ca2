"""Delivery rounds for a vegetable box scheme."""

from .booking import best_round, booking_list
from .dispatch import dispatch, move_stop
from .estimates import Estimate, estimate
from .model import Round, RoundError, Stop
from .paperwork import customer_notices, driver_sheet, loading_list

__all__ = [
    "Estimate",
    "Round",
    "RoundError",
    "Stop",
    "best_round",
    "booking_list",
    "customer_notices",
    "dispatch",
    "driver_sheet",
    "estimate",
    "loading_list",
    "move_stop",
]
