"""Words the flood warnings."""

from dataclasses import dataclass

SEVERE_MARGIN_CM = 50


@dataclass(frozen=True)
class Alert:
    recipient: str
    text: str


def flood_alert(reading, settings):
    """An alert if the water has reached the flood level, otherwise None."""
    excess = reading.level_cm - settings.flood_level_cm
    if excess < 0:
        return None
    grade = "Severe flood" if excess >= SEVERE_MARGIN_CM else "Flood"
    return Alert(
        recipient=settings.alert_address or "console",
        text=f"{grade} at {settings.harbour}: {reading.station} reads {reading.level_cm} cm",
    )
