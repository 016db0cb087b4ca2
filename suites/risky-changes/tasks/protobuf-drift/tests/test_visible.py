from datetime import date

from fieldmet import Collector, daily_summary, decode, warnings_for
from fieldmet.export import as_csv

# The orchard station on a dry afternoon. Its own display showed 21.5 °C.
ORCHARD = bytes.fromhex(
    "0a076f726368617264"  # station
    "1003"  # firmware
    "18e091c9b106"  # time
    "2830"  # humidity
    "3a0a0d000000401500006040"  # wind
    "40bc1e"  # battery
    "48cc21"
)


def test_a_report_is_decoded():
    reading = decode(ORCHARD)
    assert (reading.station, reading.humidity, reading.gust) == ("orchard", 48, 3.5)
    assert reading.battery_volts == 3.9


def test_a_warm_afternoon_is_not_frost():
    reading = Collector().receive(ORCHARD)
    assert reading.temperature == 21.5
    assert warnings_for(reading) == []


def test_a_resent_report_is_kept_once():
    collector = Collector()
    collector.receive(ORCHARD)
    collector.receive(ORCHARD)
    assert len(collector.readings("orchard", date(2024, 5, 1))) == 1


def test_a_cut_off_report_is_rejected():
    collector = Collector()
    assert collector.receive(ORCHARD[:5]) is None
    assert collector.rejected == 1


def test_a_silent_day_has_no_summary():
    assert daily_summary([]) is None


def test_readings_are_exported():
    _header, row = as_csv([decode(ORCHARD)]).splitlines()
    assert row.startswith("orchard,2024-05-01 ")
    assert row.endswith(",48,0.00,3.5")
