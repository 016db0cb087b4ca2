"""Reads the text of one cell as a value of a given type."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date
from decimal import Decimal, InvalidOperation
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin


@dataclass(frozen=True)
class Between:
    low: int
    high: int

    def check(self, value: int) -> None:
        if not self.low <= value <= self.high:
            raise ValueError(f"must be from {self.low} to {self.high}")


def _yes_or_no(text: str) -> bool:
    if text.lower() not in ("yes", "no"):
        raise ValueError("must be yes or no")
    return text.lower() == "yes"


def _decimal(text: str) -> Decimal:
    try:
        return Decimal(text)
    except InvalidOperation:
        raise ValueError("must be a number") from None


READERS = {int: int, bool: _yes_or_no, date: date.fromisoformat, Decimal: _decimal}


def read_cell(kind: Any, text: str) -> Any:
    """Raises ValueError for a bad cell. A type with no reader is kept as text."""
    if get_origin(kind) is Annotated:
        kind, *limits = get_args(kind)
        value = read_cell(kind, text)
        for limit in limits:
            limit.check(value)
        return value
    if get_origin(kind) in (Union, UnionType):
        (kind,) = (option for option in get_args(kind) if option is not NoneType)
        return read_cell(kind, text)
    return READERS.get(kind, str)(text)
