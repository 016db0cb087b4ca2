"""From positions to arrivals and departures."""

from geofence.shapes import Point, area, contains
from geofence.zones import ZONES


def zone_of(point: Point) -> str | None:
    """Where zones overlap, the smallest counts."""
    around = [name for name, corners in ZONES.items() if contains(corners, point)]
    return min(around, key=lambda name: area(ZONES[name]), default=None)


def events(track) -> list[str]:
    found, last = [], None
    for zone in map(zone_of, track):
        if zone != last:
            found += [f"left {last}"] * bool(last) + [f"entered {zone}"] * bool(zone)
        last = zone
    return found
