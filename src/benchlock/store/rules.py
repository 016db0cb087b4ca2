"""What the rows of a table must mean, beyond their types. pandera enforces these rules."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc


class Rule(NamedTuple):
    meaning: str
    columns: Sequence[str]
    holds: Callable[..., pa.ChunkedArray]
    """Takes those columns, and gives false for each row that breaks the rule. Null passes."""


def one_of(column: str, *values: str) -> Rule:
    return Rule(
        f"{column} is {' or '.join(values)}",
        [column],
        lambda cells: pc.is_in(cells, pa.array([*values, None])),
    )


def not_negative(column: str) -> Rule:
    return Rule(f"{column} is not negative", [column], lambda cells: pc.greater_equal(cells, 0))


def has(column: str, where: str, equals: object) -> Rule:
    return Rule(
        f"{column} is set where {where} is {equals}",
        [column, where],
        lambda cells, others: pc.or_(cells.is_valid(), pc.not_equal(others, equals)),
    )


def lacks(column: str, where: str, equals: object) -> Rule:
    return Rule(
        f"{column} is null where {where} is {equals}",
        [column, where],
        lambda cells, others: pc.or_(cells.is_null(), pc.not_equal(others, equals)),
    )
