"""The labels on seed packets."""

from __future__ import annotations

from textwrap import shorten

from .records import Collection, Weighing

WIDTH = 28


def packet_label(collection: Collection, weighing: Weighing | None = None) -> list[str]:
    if weighing and weighing.lot != collection.lot:
        raise ValueError(f"that weighing is of lot {weighing.lot}, not {collection.lot}")
    origin = "wild" if collection.wild else "cultivated"
    if collection.altitude is not None:
        origin += f", {collection.altitude} m"
    contents = f"{collection.seeds} seeds"
    if weighing:
        contents += f", {weighing.grams:.2f} g"
    return [
        f"{collection.lot} {collection.collected:%Y-%m}",
        shorten(collection.species, WIDTH, placeholder="..."),
        origin,
        contents,
    ]
