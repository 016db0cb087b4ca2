"""What a round will take and cost."""

from dataclasses import dataclass

from .routing import MINUTES_PER_KM, MINUTES_PER_STOP, arrange, legs

CENTS_PER_KM = 45
CENTS_PER_MINUTE = 30


@dataclass(frozen=True)
class Estimate:
    km: int
    minutes: int
    cents: int


def estimate(round_):
    route = arrange(round_.stops)
    km = sum(legs(route))
    minutes = km * MINUTES_PER_KM + len(route) * MINUTES_PER_STOP
    return Estimate(km, minutes, km * CENTS_PER_KM + minutes * CENTS_PER_MINUTE)
