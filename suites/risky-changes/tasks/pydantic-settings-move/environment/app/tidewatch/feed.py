"""Turns the gauges' lines into readings."""

import json
from datetime import datetime
from typing import Optional

from pydantic import BaseModel, Field


class Reading(BaseModel):
    station: str = Field(min_length=1)
    at: datetime
    level_cm: int = Field(ge=-500, le=2000)
    water_c: Optional[float]

    class Config:
        extra = "ignore"


def parse_feed(lines):
    """Return the readings, and the number of lines that could not be read."""
    readings = []
    unreadable = 0
    for line in lines:
        if not line.strip():
            continue
        try:
            readings.append(Reading(**json.loads(line)))
        except (TypeError, ValueError):
            unreadable += 1
    return readings, unreadable
