"""Readings as CSV, for the growers' own spreadsheets."""

import csv
import io

COLUMNS = {
    "station": lambda reading: reading.station,
    "time (UTC)": lambda reading: f"{reading.taken_at:%Y-%m-%d %H:%M}",
    "temperature (C)": lambda reading: f"{reading.temperature:.1f}",
    "humidity (%)": lambda reading: reading.humidity,
    "rain (mm)": lambda reading: f"{reading.rain:.2f}",
    "gust (m/s)": lambda reading: reading.gust,
}


def as_csv(readings):
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(COLUMNS)
    for reading in readings:
        writer.writerow(cell(reading) for cell in COLUMNS.values())
    return text.getvalue()
