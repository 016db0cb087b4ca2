"""Every field that firmware 3 changed is read. Payloads are wire bytes, free of the schema."""

import pytest

from fieldmet import Collector

HEAD = b"\x0a\x07orchard" + bytes.fromhex("1003 18e091c9b106 2830 40bc1e")


def receive(fields):
    return Collector().receive(HEAD + bytes.fromhex(fields))


def test_rain_is_read():
    assert receive("48cc21 50ba0e").rain == pytest.approx(1.85)  # Field 10 is 1850.


def test_a_real_frost_is_read():
    assert receive("488905").temperature == pytest.approx(-3.25)  # Field 9 is -325.


def test_exactly_zero_is_a_reading():
    reading = receive("")  # proto3 leaves zeros out.
    assert (reading.temperature, reading.rain) == (0, 0)


def test_an_impossible_temperature_is_rejected():
    assert receive("48d08c01") is None  # Field 9 is 9000.
