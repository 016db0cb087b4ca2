"""What growers are told."""

from dataclasses import dataclass

FROST_AT = 1.0
NO_SPRAYING_FROM_GUST = 8.0
LOW_BATTERY_VOLTS = 3.3


@dataclass(frozen=True)
class DailySummary:
    low: float
    high: float
    rain: float


def daily_summary(readings):
    """None for a day without readings."""
    if not readings:
        return None
    temperatures = [reading.temperature for reading in readings]
    rain = round(sum(reading.rain for reading in readings), 1)
    return DailySummary(min(temperatures), max(temperatures), rain)


def warnings_for(reading):
    warnings = []
    if reading.temperature <= FROST_AT:
        warnings.append("frost")
    if reading.gust is not None and reading.gust >= NO_SPRAYING_FROM_GUST:
        warnings.append("too windy to spray")
    if reading.battery_volts < LOW_BATTERY_VOLTS:
        warnings.append("low battery")
    return warnings
