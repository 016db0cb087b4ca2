"""The kinds of line in the journal.

A line keeps the version that it was written with. `upgraded` gives older ones today's fields.
"""

from dataclasses import dataclass

from .errors import Unreadable

VERSIONS = {
    "opened": 2,
    "renamed": 1,
    "closed": 1,
    "meter_fitted": 2,
    "read": 1,
    "reading_corrected": 1,
    "meter_removed": 1,
    "billed": 1,
    "disputed": 1,
    "dispute_settled": 1,
    "paid": 2,
    "payment_reversed": 1,
    "refunded": 1,
    "mandate_set": 1,
    "debit_requested": 1,
    "chased": 1,
    "unmatched": 1,
    "assigned": 1,
    "month_closed": 1,
    "complained": 1,
    "answered": 1,
    "interrupted": 1,
}

# What a line of each older version lacks.
DEFAULTS = {
    ("opened", 1): {"tariff": "household"},
    ("meter_fitted", 1): {"dials": 4},
    ("paid", 1): {"bill": None},
}


@dataclass(frozen=True)
class Event:
    position: int
    on: str
    stream: str
    kind: str
    data: dict


def upgraded(kind, version, data):
    if version > VERSIONS.get(kind, 0):
        raise Unreadable(f"this release does not know version {version} of {kind}")
    for older in range(version, VERSIONS[kind]):
        data = DEFAULTS[kind, older] | data
    return data
