import json

import pytest

from tidewatch.collector import collect
from tidewatch.settings import load_settings
from tidewatch.store import Store


def line(level_cm, minute=0):
    at = f"2024-03-01T06:{minute:02}:00Z"
    return json.dumps({"station": "outer-wall", "at": at, "level_cm": level_cm, "water_c": 7.5})


@pytest.fixture
def settings(monkeypatch):
    monkeypatch.setenv("TIDE_HARBOUR", "Northquay")
    return load_settings()


def test_settings_come_from_the_environment(settings):
    assert settings.harbour == "Northquay"
    assert settings.flood_level_cm == 450


def test_an_assignment_beats_the_environment(settings):
    assert load_settings(["harbour=Southquay"]).harbour == "Southquay"


def test_readings_are_stored(settings):
    store = Store(":memory:")
    outcome = collect([line(300), line(320, minute=10)], store, settings)
    assert outcome.stored == 2
    assert store.high_water() == {"outer-wall": 320}


def test_noise_and_spikes_are_skipped(settings):
    outcome = collect([line(300), "%%%", line(900, minute=10)], Store(":memory:"), settings)
    assert (outcome.stored, outcome.unreadable, outcome.spikes) == (1, 1, 1)


def test_high_water_raises_an_alert(settings):
    outcome = collect([line(510)], Store(":memory:"), settings)
    assert [alert.text for alert in outcome.alerts] == [
        "Severe flood at Northquay: outer-wall reads 510 cm"
    ]
