"""Corrections from each station's yearly check against the reference instruments."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Calibration:
    temperature_offset: float = 0.0
    rain_factor: float = 1.0


CALIBRATIONS = {
    "marsh": Calibration(temperature_offset=0.3),
    "vineyard": Calibration(temperature_offset=-0.2, rain_factor=1.05),
}


def calibrated(reading):
    calibration = CALIBRATIONS.get(reading.station, Calibration())
    return replace(
        reading,
        temperature=round(reading.temperature + calibration.temperature_offset, 2),
        rain=round(reading.rain * calibration.rain_factor, 3),
    )
