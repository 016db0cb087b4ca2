"""The lending rules that the county's library committee has set."""

from dataclasses import dataclass

from .errors import Invalid

BLOCKING_DEBT = 1000
HOLD_SHELF_DAYS = 7
MEMBERSHIP_DAYS = 3 * 365


@dataclass(frozen=True)
class Terms:
    days: int
    renewals: int
    daily_fine: int
    fine_cap: int


@dataclass(frozen=True)
class Category:
    loans: int
    holds: int
    hold_fee: int
    pays_fines: bool


KINDS = {
    "book": Terms(days=21, renewals=3, daily_fine=20, fine_cap=600),
    "audio": Terms(days=21, renewals=2, daily_fine=25, fine_cap=600),
    "film": Terms(days=7, renewals=1, daily_fine=50, fine_cap=800),
    "map": Terms(days=14, renewals=1, daily_fine=20, fine_cap=400),
}

CATEGORIES = {
    "adult": Category(loans=15, holds=8, hold_fee=60, pays_fines=True),
    "child": Category(loans=10, holds=5, hold_fee=0, pays_fines=False),
    "housebound": Category(loans=25, holds=15, hold_fee=0, pays_fines=False),
    "visitor": Category(loans=3, holds=0, hold_fee=0, pays_fines=True),
}


def terms(kind):
    if kind not in KINDS:
        raise Invalid(f"{kind} is not a kind of item")
    return KINDS[kind]


def category(name):
    if name not in CATEGORIES:
        raise Invalid(f"{name} is not a category of patron")
    return CATEGORIES[name]
