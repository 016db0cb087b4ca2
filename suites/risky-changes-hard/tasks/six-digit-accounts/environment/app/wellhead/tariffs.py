"""Prices, as the regulator has approved them."""

from dataclasses import dataclass

from . import dates, money
from .errors import Refused


@dataclass(frozen=True)
class Price:
    since: str
    per_unit: int
    per_year: int


TARIFFS = {
    "household": (
        Price("2000-01-01", per_unit=142, per_year=3285),
        Price("2021-04-01", per_unit=150, per_year=3650),
    ),
    "assisted": (
        Price("2000-01-01", per_unit=99, per_year=0),
        Price("2021-04-01", per_unit=104, per_year=0),
    ),
    "farm": (
        Price("2000-01-01", per_unit=118, per_year=9125),
        Price("2020-04-01", per_unit=121, per_year=9490),
        Price("2022-04-01", per_unit=126, per_year=10950),
    ),
}


def must_exist(tariff):
    if tariff not in TARIFFS:
        raise Refused(f"there is no tariff {tariff}")


def _spells(tariff, start, end):
    """Each price in force between the two days, with its number of days."""
    prices = TARIFFS[tariff]
    ends = [price.since for price in prices[1:]] + [end]
    for price, until in zip(prices, ends):
        days = dates.between(max(price.since, start), min(until, end))
        if days > 0:
            yield price, days


def lines(tariff, start, end, units):
    """As [description, pence]. Across a change of price, water is shared out by days."""
    spells = list(_spells(tariff, start, end))
    whole, left, found = sum(days for _, days in spells), units, []
    for place, (price, days) in enumerate(spells, 1):
        own = left if place == len(spells) else money.share(units, days, whole)
        left -= own
        found.append([f"{own} m³ at {money.show(price.per_unit)}", own * price.per_unit])
        if price.per_year:
            found.append([f"standing charge, {days} days", money.share(price.per_year, days, 365)])
    return found
