"""What Pydantic 2 changes without an error must be ported too."""

import pydantic
import pytest

from tidewatch.feed import parse_feed
from tidewatch.settings import load_settings


def test_the_settings_are_built_on_version_2():
    assert isinstance(load_settings(["harbour=Northquay"]), pydantic.BaseModel)


def test_the_platforms_variable_is_read(monkeypatch):
    monkeypatch.setenv("DATABASE_PATH", "tides.db")
    assert load_settings(["harbour=Northquay"]).database_path == "tides.db"


def test_settings_cannot_be_changed():
    settings = load_settings(["harbour=Northquay"])
    with pytest.raises((AttributeError, TypeError, ValueError)):
        settings.flood_level_cm = 1


def test_a_gauge_without_a_thermometer_is_read():
    readings, _ = parse_feed(['{"station": "a", "at": "2024-03-01T06:00:00Z", "level_cm": 298}'])
    assert [reading.water_c for reading in readings] == [None]


def test_a_numbered_station_is_read():
    readings, _ = parse_feed(['{"station": 17, "at": "2024-03-01T06:00:00Z", "level_cm": 298}'])
    assert [reading.station for reading in readings] == ["17"]
