"""Stations that stay on firmware 2 are read as before."""

import struct

import pytest

from fieldmet import Collector, warnings_for

HEAD = b"\x0a\x05ridge" + bytes.fromhex("1002 18e091c9b106 2830 40bc1e")


def receive(temperature, tips):
    return Collector().receive(HEAD + b"\x25" + struct.pack("<f", temperature) + bytes([0x30, tips]))


def test_old_firmware_keeps_its_temperature():
    reading = receive(14.25, 1)
    assert reading.temperature == pytest.approx(14.25)
    assert warnings_for(reading) == []


def test_old_firmware_keeps_its_rain():
    assert receive(9.0, 7).rain == pytest.approx(1.4)
