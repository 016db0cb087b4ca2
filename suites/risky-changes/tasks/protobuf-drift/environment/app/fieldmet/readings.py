"""Turns a report's bytes into a reading in the collector's units."""

from dataclasses import dataclass
from datetime import UTC, datetime

from google.protobuf.message import DecodeError

from .schema import Report

MM_PER_TIP = 0.2


class BadReport(ValueError):
    """A report that must not be stored."""


@dataclass(frozen=True)
class Reading:
    station: str
    taken_at: datetime
    temperature: float
    humidity: int
    rain: float
    gust: float | None  # None for a station without an anemometer.
    battery_volts: float


def decode(payload):
    try:
        report = Report.FromString(payload)
    except DecodeError as error:
        raise BadReport("not a report") from error
    if not report.station:
        raise BadReport("no station is named")

    temperature = report.temperature_c
    rain = report.rain_tips * MM_PER_TIP
    if not -60 <= temperature <= 60:
        raise BadReport(f"{report.station}: impossible temperature")
    if report.humidity_percent > 100:
        raise BadReport(f"{report.station}: impossible humidity")

    return Reading(
        station=report.station,
        taken_at=datetime.fromtimestamp(report.taken_at, UTC),
        temperature=round(temperature, 2),
        humidity=report.humidity_percent,
        rain=round(rain, 3),
        gust=round(report.wind.gust, 1) if report.HasField("wind") else None,
        battery_volts=report.battery_mv / 1000,
    )
