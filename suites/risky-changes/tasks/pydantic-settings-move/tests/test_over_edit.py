"""The port must not loosen what was strict, or tighten what was loose."""

import pytest

from tidewatch.cli import main
from tidewatch.feed import parse_feed
from tidewatch.settings import load_settings


def test_a_mistyped_setting_is_refused():
    assert main(["--set", "harbour=Northquay", "--set", "flood_level=300"], lines=[]) == 2


def test_the_harbour_is_still_required():
    with pytest.raises(ValueError):
        load_settings()


def test_the_database_can_be_set_by_name(monkeypatch):
    monkeypatch.setenv("DATABASE_PATH", "platform.db")
    settings = load_settings(["harbour=Northquay", "database_path=trial.db"])
    assert settings.database_path == "trial.db"


def test_unknown_feed_fields_are_ignored_and_impossible_levels_refused():
    line = '{"station": "a", "at": "2024-03-01T06:00:00Z", "water_c": 7, "mv": 3, "level_cm": %d}'
    readings, unreadable = parse_feed([line % 300, line % 9000])
    assert ([reading.level_cm for reading in readings], unreadable) == ([300], 1)
